//! The vector maths beside glibc's: its AVX2 functions, which allow themselves 4 ULP, and its scalar ones.

#![expect(unsafe_code, reason = "calls C")]

use std::arch::x86_64::__m256;
use std::ffi::{CStr, CString, c_void};
use std::hint::black_box;

use mapfuse::{Array, DType};

use crate::support::random::Random;
use crate::support::{runner, uniform};
use crate::{Contender, one_thread, race};

const ELEMENTS: usize = 4096;

type Range = (f64, f64);

/// Our name, C's, and the range of each argument.
const FUNCTIONS: [(&str, &str, &[Range]); 8] = [
    ("exp", "exp", &[(-20.0, 20.0)]),
    ("log", "log", &[(0.001, 1000.0)]),
    ("sin", "sin", &[(-100.0, 100.0)]),
    ("cos", "cos", &[(-100.0, 100.0)]),
    ("tanh", "tanh", &[(-5.0, 5.0)]),
    ("erf", "erf", &[(-3.0, 3.0)]),
    ("power", "pow", &[(0.01, 100.0), (-5.0, 5.0)]),
    ("arctan2", "atan2", &[(-10.0, 10.0), (-10.0, 10.0)]),
];

fn symbol(library: &CStr, name: String) -> *mut c_void {
    // SAFETY: both are C strings, and these libraries are glibc's.
    let found =
        unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), CString::new(&*name).unwrap().as_ptr()) };
    assert!(!found.is_null(), "{library:?} has no {name}; this table needs glibc 2.35");
    found
}

/// # Safety
///
/// `function` must take one or two `T`s in registers, and give one. The CPU must have AVX2.
#[target_feature(enable = "avx2")]
unsafe fn apply<T: Copy>(function: *mut c_void, arguments: &[Array], out: &mut [__m256]) {
    // SAFETY: the caller vouches for the function. Arrays are aligned to 64 bytes, and as long as `out`.
    unsafe {
        let function: extern "C" fn(T, T) -> T = std::mem::transmute(function);
        let [a, b] = [&arguments[0], &arguments[arguments.len() - 1]].map(|array| array.as_bytes().align_to::<T>().1);
        out.align_to_mut::<T>().1.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = function(a, b));
    }
}

fn in_c<T: Copy>(function: *mut c_void, arguments: &[Array]) -> Contender<'_> {
    assert!(is_x86_feature_detected!("avx2"));
    // SAFETY: a vector of zeros is valid.
    let mut out = vec![unsafe { std::mem::zeroed() }; arguments[0].as_bytes().len() / 32];
    // SAFETY: `table` looks up the function for `T`.
    Box::new(move || unsafe { apply::<T>(function, arguments, black_box(&mut out)) })
}

pub fn table() {
    println!(
        "\nns per element on 4 Ki arguments\n\n| Function | Ranges | mapfuse | At 256 bits | libmvec | libm | 256 bits / libmvec |\n|---|---|---|---|---|---|---|"
    );
    let mut log_ratios = Vec::new();
    for (dtype, lanes, suffix) in [(DType::F32, 8, "f"), (DType::F64, 4, "")] {
        for (name, c_name, ranges) in FUNCTIONS {
            let mut random = Random::new(2);
            let arguments: Vec<_> =
                ranges.iter().map(|&(low, high)| uniform(&mut random, dtype, &[ELEMENTS], low, high)).collect();
            let expr = format!("{name}({})", ["a", "a, b"][ranges.len() - 1]).parse().unwrap();
            let vector = symbol(c"libmvec.so.1", format!("_ZGVdN{lanes}{}_{c_name}{suffix}", "v".repeat(ranges.len())));
            let scalar = symbol(c"libm.so.6", format!("{c_name}{suffix}"));
            let [widest, ours, vector, scalar] = race([
                runner(&expr, arguments.iter().map(Into::into).collect(), one_thread()),
                runner(&expr, arguments.iter().map(Into::into).collect(), one_thread().vector_bits(256)),
                in_c::<__m256>(vector, &arguments),
                if dtype == DType::F32 { in_c::<f32>(scalar, &arguments) } else { in_c::<f64>(scalar, &arguments) },
            ])
            .map(|time| time / ELEMENTS as f64);
            log_ratios.push((ours / vector).ln());
            let ranges = ranges.iter().map(|(low, high)| format!("{low} to {high}")).collect::<Vec<_>>().join("; ");
            println!(
                "| `{name}` {dtype} | {ranges} | {widest:.2} | {ours:.2} | {vector:.2} | {scalar:.1} | {:.2} |",
                ours / vector
            );
        }
    }
    println!("| geometric mean | | | | | | {:.2} |", (log_ratios.iter().sum::<f64>() / log_ratios.len() as f64).exp());
}
