//! Any text is refused with a valid span, or prints as text that parses back, and plans without a panic.

#![no_main]

use mapfuse::{DType, Emit, Expr, InputType, Options, Signature};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let check = |error: mapfuse::Error| assert!(error.span().is_none_or(|span| text.get(span).is_some()), "{error:?}");
    let Ok(expr) = text.parse::<Expr>().map_err(check) else { return };
    let printed = expr.to_string();
    assert_eq!(printed.parse::<Expr>().unwrap().to_string(), printed);
    let inputs = [
        InputType::array(DType::F32, &[3, 4]),
        InputType::slice(DType::I16),
        InputType::weak(DType::I64),
        DType::Bool.into(),
    ];
    if let Ok(plan) = mapfuse::explain(&expr, &Signature::new(inputs), &Options::default()).map_err(check) {
        plan.emit(Emit::Simplified).unwrap().parse::<Expr>().unwrap();
        plan.codelets(false);
    }
});
