//! The workloads as a Rust programmer would write them, compiled for AVX2.

#![expect(unsafe_code, reason = "calls code compiled for AVX2")]

use std::hint::black_box;

use super::Data;

/// Repeats `work`, which is inlined into a function that LLVM may vectorise at 256 bits.
fn with_avx2<'a>(mut work: impl FnMut() + 'a) -> Box<dyn FnMut() + 'a> {
    #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
    unsafe fn call(work: &mut impl FnMut()) {
        work();
    }
    #[cfg(target_arch = "x86_64")]
    assert!(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"));
    // SAFETY: the CPU has the features.
    Box::new(move || unsafe { call(&mut work) })
}

/// Fills an output that is aligned, as mapfuse's are.
fn filler<'a, I: Iterator, T: Copy + Default + 'a>(
    items: impl Fn() -> I + 'a,
    element: impl Fn(I::Item) -> T + 'a,
) -> Box<dyn FnMut() + 'a> {
    let mut out = vec![T::default(); items().count() + 64];
    let start = out.as_ptr().align_offset(64);
    with_avx2(
        #[inline(always)]
        move || {
            for (out, item) in black_box(&mut out[start..]).iter_mut().zip(items()) {
                *out = element(item);
            }
        },
    )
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
                let index = (f32::from(n) - f32::from(r)) / (f32::from(n) + f32::from(r));
                f32::from_bits(index.to_bits() | u32::from(qa & 0x0C00 != 0).wrapping_neg())
            },
        ),
        "adam" => {
            let mut out = [0; 3].map(|_| vec![0.0; singles("p").len()]);
            with_avx2(
                #[inline(always)]
                move || {
                    let [new_p, new_m, new_v] = black_box(&mut out);
                    let old = singles("p").zip(singles("m")).zip(singles("v").zip(singles("g")));
                    for (((p, m), (v, g)), ((new_p, new_m), new_v)) in old.zip(new_p.iter_mut().zip(new_m).zip(new_v)) {
                        (*new_m, *new_v) = (0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g);
                        *new_p = p - 0.001 * *new_m / (new_v.sqrt() + 1e-8);
                    }
                },
            )
        }
        "batch_norm_relu" => {
            let mut out = vec![0.0; singles("x").len()];
            with_avx2(
                #[inline(always)]
                move || {
                    let scales: Vec<_> =
                        singles("gain").zip(singles("sigma2")).map(|(gain, v)| gain / (v + 1e-5).sqrt()).collect();
                    let (channels, x) = (singles("mu").zip(&scales).zip(singles("bias")), data.slice::<f32>("x"));
                    for (out, x) in black_box(&mut out).chunks_mut(scales.len()).zip(x.chunks(scales.len())) {
                        for ((out, x), ((mu, scale), bias)) in out.iter_mut().zip(x).zip(channels.clone()) {
                            *out = ((x - mu) * scale + bias).max(0.0);
                        }
                    }
                },
            )
        }
        "tpch_q6" => Box::new(move || {
            let rows =
                data.slice::<i32>("day").iter().zip(doubles("discount")).zip(doubles("quantity").zip(doubles("price")));
            let revenue = |((day, &discount), (&quantity, price)): ((&i32, &f64), (&f64, &f64))| {
                let counts = (8766..9131).contains(day) & (0.05..=0.07).contains(&discount) & (quantity < 24.0);
                price * discount * f64::from(counts)
            };
            black_box(rows.map(revenue).sum::<f64>());
        }),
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
