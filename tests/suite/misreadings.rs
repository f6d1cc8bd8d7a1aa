//! Text that could be read in two ways, with the reading that a user of NumPy means.

use crate::{evaluate, shown};

/// The result for `x` = 1, 300 as `i32`, or the refusal with its help.
fn answer(text: &str) -> String {
    outcome(evaluate(text, [&[1_i32, 300]]))
}

fn outcome(result: mapfuse::Result<mapfuse::Array>) -> String {
    result.map_or_else(|error| format!("{error}; {}", error.help().unwrap_or_default()), |array| shown(&array))
}

#[test]
fn a_quoted_dtype_is_numpys() {
    let cases = [
        ("x.astype('i8')", "i64 1 300"),
        ("sum(x, dtype='u8')", "u64 301"),
        ("Cast(x, \"i8\")", "i64 1 300"),
        ("x.astype('f4')", "f32 1.0 300.0"),
        ("x.astype('<i2')", "i16 1 300"),
        ("x.astype('?')", "bool True True"),
        ("x.astype('b')", "i8 1 44"),
        ("x.astype('single')", "f32 1.0 300.0"),
        ("x.astype(np.double)", "f64 1.0 300.0"),
        ("x.astype(i8)", "i8 1 44"),
        ("x.astype('i16')", "i16 1 300"),
        ("x.astype('f16')", "f16 1.0 300.0"),
    ];
    for (text, expected) in cases {
        assert_eq!(answer(text), expected, "{text}");
    }
}

#[test]
fn only_a_slip_of_the_fingers_gets_a_suggestion() {
    let slips = [
        ("sqr", "sqrt"),
        ("sqtr", "sqrt"),
        ("squrt", "sqrt"),
        ("SQRT", "sqrt"),
        ("sinn", "sin"),
        ("maximun", "maximum"),
        ("sigmod", "sigmoid"),
        ("flaot32", "float32"),
    ];
    for (typed, meant) in slips {
        assert!(answer(&format!("{typed}(x)")).ends_with(&format!("did you mean `{meant}`?")), "{typed}");
    }
    for other in "median expit dot sort cot arccoth isin isnat sinc elu selu mode log3 exp1 argmax cumsum".split(' ') {
        let refusal = answer(&format!("{other}(x)"));
        assert!(refusal.contains("no such function; `mapfuse ops`"), "{refusal}");
    }
    for text in ["f4(x)", "x.astype(f4)"] {
        assert!(answer(text).contains("`f4` is `f32`"), "{text}");
    }
}
