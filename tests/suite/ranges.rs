//! What a formula drops because of its own arguments' ranges, and that no bit changes by it.

use mapfuse::internal::{for_target, reference_on_library_kernels};
use mapfuse::{Array, DType, Emit, Input, Options, Scalar, Signature, special_values};
use rayon::prelude::*;

use crate::agreement::{assert_same, compile, ways};

fn lane_ops(text: &str, dtype: DType) -> String {
    let options = Options::default().fusion(mapfuse::Fusion::Always);
    let plan = mapfuse::explain(&text.parse().unwrap(), &Signature::new([dtype]), &options).unwrap();
    for_target(plan, "x86-64-v3").unwrap().emit(Emit::Lanes).unwrap()
}

#[test]
fn needless_checks_and_sign_fixes_are_dropped() {
    let checks = |text, dtype| lane_ops(text, dtype).matches("leave if any").count();
    assert_eq!(checks("log1p(exp(x))", DType::F64), 1);
    assert_eq!(checks("log1p(expm1(x))", DType::F64), 2);
    assert_eq!(checks("exp(sin(x))", DType::F32), 1);
    assert_eq!(checks("exp(clip(x, -80, 80))", DType::F32), 0);
    assert_eq!(checks("exp(clip(x, -80, 90))", DType::F32), 1);
    assert_eq!(checks("log(1 + float32(x))", DType::U16), 0);
    assert_eq!(checks("log(1 + float32(x))", DType::I16), 1);
    assert!(lane_ops("sin(x)**3", DType::F32).contains("Xor"));
    assert!(!lane_ops("sin(x)**2", DType::F32).contains("Xor"));
}

#[test]
fn a_function_of_a_bounded_value_has_the_bits_of_its_library_kernel() {
    let bounded = "exp(x); exp(-abs(x)); exp(clip(x, -110, -80)); exp2(x); exp2(clip(x, 100, 127.5)); -exp(x); \
        1 + exp(x); sigmoid(x); sin(x); cos(x)**2; 87.5*sin(x); tanh(x); 1 - erf(x); abs(x); x*x; sqrt(x); sqrt(x*x); \
        maximum(x, 0); fmax(x, -1); 1/(1 + x*x); where(x > 1, 0.5, exp(x)); x*0 + uint8(x); clip(x, 0.5, 1e38)";
    let users = "exp(v); log(v); log1p(v); expm1(v); sin(v); tanh(v); arctanh(v); cbrt(v); v**1.7; hypot(v, 1); \
        abs(v), v*v, v < 0, v <= 1, v == 0, isnan(v), isfinite(v), minimum(v, 2), fmax(v, -2), int16(v)";
    let cases: Vec<_> = bounded.split("; ").flat_map(|inner| [(inner, DType::F32), (inner, DType::F64)]).collect();
    cases.into_par_iter().for_each(|(inner, dtype)| {
        let steps = (-1500..1500).map(|step| Scalar::from(f64::from(step) / 2.0));
        let values: Vec<_> = special_values(dtype).into_iter().chain(steps).collect();
        let x = Array::from_scalars(dtype, &[values.len()], &values).unwrap();
        let inputs = [Input::from(&x)];
        // One function at a time, since a block that any of them leaves would hide the others' ordinary tier.
        for user in users.split("; ") {
            let expr = format!("v = {inner}\n{user}").parse().unwrap();
            let kernels = [512, 256].map(|bits| compile(&expr, &inputs, &ways()[0].vector_bits(bits)).unwrap());
            let expected = reference_on_library_kernels(&kernels[0], &inputs).unwrap();
            for kernel in kernels {
                assert_same(&kernel.map(&inputs).unwrap(), &expected, &(inner, user, dtype));
            }
        }
    });
}
