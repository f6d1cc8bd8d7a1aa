//! Each function in more precision than it is tested at.

#![expect(unsafe_code, reason = "calls C")]

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
use std::ffi::{CString, c_void};
use std::process::Command;
use std::sync::LazyLock;

/// An exact value, as the nearest f64 and what is left over relative to that.
pub type Exact = (f64, f64);

/// The reference for f32 and narrower. Where CORE-MATH has no such function it is mapfuse's own in f64, which the same sweep
/// holds to its bound beside libquadmath.
pub fn in_f64(name: &str, a: &[f64], b: &[f64]) -> Vec<f64> {
    if let Some(function) = from_core_math(name) {
        return a.iter().zip(b).map(|(&a, &b)| function(a, b)).collect();
    }
    let is_binary = ["betaln", "xlogy", "xlog1py"].contains(&name);
    let expr = format!("{name}({})", if is_binary { "_1, _2" } else { "_1" }).parse().unwrap();
    mapfuse::map(&expr, [a, b]).unwrap().as_slice().unwrap().to_vec()
}

/// Correctly rounded in f64, or composed there.
fn from_core_math(name: &str) -> Option<fn(f64, f64) -> f64> {
    macro_rules! unary {
        ($($name:literal $function:ident),*) => {
            match name {
                $($name => return Some(|a, _| core_math::$function(a)),)*
                _ => {}
            }
        };
    }
    unary!("rsqrt" rsqrt, "cbrt" cbrt, "exp" exp, "exp2" exp2, "expm1" expm1, "log" log, "log2" log2, "log10" log10,
        "log1p" log1p, "sin" sin, "cos" cos, "tan" tan, "arcsin" asin, "arccos" acos, "arctan" atan, "sinh" sinh,
        "cosh" cosh, "tanh" tanh, "arcsinh" asinh, "arccosh" acosh, "arctanh" atanh, "erf" erf, "erfc" erfc);
    Some(match name {
        "power" => core_math::pow,
        "hypot" => core_math::hypot,
        "arctan2" => core_math::atan2,
        "sigmoid" => |a, _| 1.0 / (1.0 + core_math::exp(-a)),
        "gelu" => |a, _| if a == f64::NEG_INFINITY { -0.0 } else { a / 2.0 * core_math::erfc(-a * FRAC_1_SQRT_2) },
        "logaddexp" => {
            |a, b| if a == b { a + LN_2 } else { a.max(b) + core_math::log1p(core_math::exp(-(a - b).abs())) }
        }
        _ => return None,
    })
}

/// A function of quad.c, which is compiled on first use and then stays loaded.
fn symbol(name: &str) -> *mut c_void {
    static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (source, library) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/accuracy/quad.c"), folder.path().join("quad.so"));
        let built =
            Command::new("gcc").args(["-O2", "-shared", "-fPIC", source, "-lquadmath", "-o"]).arg(&library).status();
        assert!(built.expect("the f64 reference needs gcc").success());
        // SAFETY: the path is a C string, and the library has no initialisers.
        let handle = unsafe { libc::dlopen(CString::new(library.to_str().unwrap()).unwrap().as_ptr(), libc::RTLD_NOW) };
        assert!(!handle.is_null());
        handle.expose_provenance()
    });
    // SAFETY: the library stays open, and the name is a C string.
    let symbol =
        unsafe { libc::dlsym(std::ptr::with_exposed_provenance_mut(*LIBRARY), CString::new(name).unwrap().as_ptr()) };
    assert!(!symbol.is_null(), "quad.c has no `{name}`");
    symbol
}

/// From libquadmath: the reference for f64.
pub fn in_quad(name: &str, a: &[f64], b: &[f64]) -> Vec<Exact> {
    assert_eq!(a.len(), b.len());
    let (mut nearest, mut rest) = (vec![0.0; a.len()], vec![0.0; a.len()]);
    // SAFETY: quad.c gives each such function this signature, and all four arrays have this length.
    unsafe {
        let function: extern "C" fn(*const f64, *const f64, *mut f64, *mut f64, usize) =
            std::mem::transmute(symbol(&format!("reference_{name}")));
        function(a.as_ptr(), b.as_ptr(), nearest.as_mut_ptr(), rest.as_mut_ptr(), a.len());
    }
    nearest.into_iter().zip(rest).collect()
}

/// How far each of `found` is from libquadmath's value, over that value's modulus. `range` is that of normal numbers.
pub fn complex_errors(name: &str, [z, w, found]: [&[[f64; 2]]; 3], range: [f64; 2]) -> Vec<f64> {
    type Pairs = *const [f64; 2];
    assert!(z.len() == w.len() && z.len() == found.len());
    let mut errors = vec![0.0; z.len()];
    // SAFETY: quad.c gives each such function this signature, and all four arrays have this length.
    unsafe {
        let function: extern "C" fn(Pairs, Pairs, Pairs, f64, f64, *mut f64, usize) =
            std::mem::transmute(symbol(&format!("error_{name}")));
        function(z.as_ptr(), w.as_ptr(), found.as_ptr(), range[0], range[1], errors.as_mut_ptr(), z.len());
    }
    errors
}
