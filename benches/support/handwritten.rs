//! The workloads as a Rust programmer would write them, compiled for AVX2.

#![expect(unsafe_code, reason = "calls code compiled for AVX2")]

use std::hint::black_box;

use super::Data;

/// Fills `out` from `element`, which is inlined into a loop that LLVM may vectorise at 256 bits.
fn filler<'a, I: Iterator, T: Copy + Default + 'a>(
    items: impl Fn() -> I + 'a,
    element: impl Fn(I::Item) -> T + 'a,
) -> Box<dyn FnMut() + 'a> {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
    unsafe fn fill<I: Iterator, T>(out: &mut [T], items: I, element: &impl Fn(I::Item) -> T) {
        out.iter_mut().zip(items).for_each(|(out, item)| *out = element(item));
    }
    #[cfg(target_arch = "x86_64")]
    assert!(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"));
    let count = items().count();
    let mut out = vec![T::default(); count + 64];
    // Aligned, as mapfuse's outputs are.
    let start = out.as_ptr().align_offset(64);
    // SAFETY: the CPU has the features.
    Box::new(move || unsafe { fill(black_box(&mut out[start..start + count]), items(), &element) })
}

pub fn handwritten<'a>(name: &str, data: &'a Data) -> Option<Box<dyn FnMut() + 'a>> {
    let doubles = |name| data.slice::<f64>(name).iter();
    let singles = |name| data.slice::<f32>(name).iter();
    let words = |name| data.slice::<u16>(name).iter();
    let erf = |x: f64| 1.0 + libm::erf(x * std::f64::consts::FRAC_1_SQRT_2);
    Some(match name {
        "axpby" => filler(move || doubles("a").zip(doubles("b")), |(a, b)| 2.0 * a + 3.0 * b),
        "predicate" => filler(move || doubles("a").zip(doubles("b")), |(a, b)| a * b - 4.1 * a > 2.5 * b),
        "cubic" => filler(move || singles("x"), |x| ((0.25 * x + 0.75) * x - 1.5) * x - 2.0),
        "hash" => filler(
            || data.slice::<u32>("h").iter(),
            |h| {
                let a = (h ^ h >> 16).wrapping_mul(0x7FEB_352D);
                let b = (a ^ a >> 15).wrapping_mul(0x846C_A68B);
                b ^ b >> 16
            },
        ),
        "ndvi" => filler(
            move || words("nir").zip(words("red")).zip(words("qa")),
            |((&n, &r), qa)| {
                if qa & 0x0C00 == 0 { (f32::from(n) - f32::from(r)) / (f32::from(n) + f32::from(r)) } else { f32::NAN }
            },
        ),
        "swiglu" => filler(move || singles("a").zip(singles("b")), |(a, b)| a / (1.0 + (-a).exp()) * b),
        "gelu" => {
            filler(move || singles("x"), |x| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()))
        }
        "srgb_to_linear" => {
            filler(move || singles("c"), |&c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) })
        }
        "black_scholes" => filler(
            move || doubles("s").zip(doubles("k")).zip(doubles("t")),
            move |((s, k), t)| {
                let w = 0.3 * t.sqrt();
                let d = ((s / k).ln() + (0.03 + 0.5 * 0.3 * 0.3) * t) / w;
                s * 0.5 * erf(d) - k * (-0.03 * t).exp() * 0.5 * erf(d - w)
            },
        ),
        "haversine" => filler(
            move || doubles("lat1").zip(doubles("lat2")).zip(doubles("lon1").zip(doubles("lon2"))),
            |((lat1, lat2), (lon1, lon2))| {
                let h =
                    ((lat2 - lat1) * 0.5).sin().powi(2) + lat1.cos() * lat2.cos() * ((lon2 - lon1) * 0.5).sin().powi(2);
                12742.0 * h.sqrt().asin()
            },
        ),
        "log_loss" => Box::new(move || {
            black_box(
                singles("y").zip(singles("p")).map(|(y, p)| -y * p.ln() - (1.0 - y) * (1.0 - p).ln()).sum::<f32>(),
            );
        }),
        _ => return None,
    })
}
