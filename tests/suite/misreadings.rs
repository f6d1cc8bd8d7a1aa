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
