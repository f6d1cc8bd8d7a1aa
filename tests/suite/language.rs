//! Syntax, types and values, each against what Python and NumPy give.

use mapfuse::{DType, ErrorKind, Expr, Input};

use crate::{array, evaluate, shown};

#[test]
fn syntax_is_pythons() {
    let cases = [
        ("-2**2", "i64 -4"),
        ("2**3**2", "i64 512"),
        ("2**-1", "f64 0.5"),
        ("-7 // 2 + -7 % 2", "i64 -3"),
        ("1 << 2 + 1 | 0b101 ^ 0x1F & 1_0", "i64 15"),
        ("1e3 + .5 + 7.", "f64 1007.5"),
        ("1 <= x < 3", "bool True True False"),
        ("not x > 1 or x == 3 and True", "bool True False True"),
        ("x in (1, 3)", "bool True False True"),
        ("x not in (1, 3)", "bool False True False"),
        ("x.astype(float).real + x.imag", "f64 1.0 2.0 3.0"),
        ("x.astype('uint8')", "u8 1 2 3"),
        ("größe = x*2 # doubled\ngröße = (größe +\n 1)", "i32 3 5 7"),
        ("mean = mean(x); mean", "f64 2.0"),
        ("np.floor(numpy.e + pi)", "f64 5.0"),
        ("Add(Cast(_1, FLOAT), Const(0.5f))", "f32 1.5 2.5 3.5"),
        ("clip(x, 2, None)", "i32 2 2 3"),
        ("round(x * 0.125, decimals=2)", "f64 0.12 0.25 0.38"),
        ("x * 2\r\n\r\n", "i32 2 4 6"),
    ];
    for (text, expected) in cases {
        assert_eq!(
            shown(&evaluate(text, [&[1_i32, 2, 3]]).unwrap_or_else(|error| panic!("{text}: {error}"))),
            expected,
            "{text}"
        );
    }
}

#[test]
fn types_are_numpys() {
    use DType::*;
    let cases = [
        ("a + b", Bool, Bool, Bool),
        ("a + b", U64, I64, F64),
        ("a + b", U8, I8, I16),
        ("a + b", I16, F16, F32),
        ("a + b", BF16, F16, F32),
        ("a + b", BF16, U8, BF16),
        ("a / b", I8, I8, F64),
        ("sqrt(a)", I16, Bool, F32),
        ("round(a)", I16, Bool, I16),
        ("rint(a)", I16, Bool, F32),
        ("a * 0.3 / sqrt(2)", F32, Bool, F32),
        ("a / 300", U8, Bool, F64),
        ("where(b, 1, 2.0)", Bool, Bool, F64),
        ("bitwise_count(a)", I64, Bool, U8),
        ("sum(a)", U8, Bool, U64),
        ("mean(a)", I8, Bool, F64),
    ];
    for (text, a, b, expected) in cases {
        let arrays = [a, b].map(|dtype| array(dtype, &[1], [1]));
        assert_eq!(
            evaluate(text, [Input::from(&arrays[0]).named("a"), Input::from(&arrays[1]).named("b")]).unwrap().dtype(),
            expected,
            "{text} on {a}, {b}"
        );
    }
}

#[test]
fn a_weak_integer_compares_exactly_and_must_otherwise_fit() {
    let bytes = [0_u8, 255];
    for (weak, expected) in [(300, "bool True True"), (-1, "bool False False"), (255, "bool True False")] {
        assert_eq!(shown(&evaluate("x < n", [Input::from(&bytes), weak.into()]).unwrap()), expected);
    }
    assert_eq!(evaluate("x + n", [Input::from(&bytes), 300.into()]).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(evaluate("x * 2**n", [Input::from(&bytes), (-1).into()]).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(shown(&evaluate("clip(x, -5, 1000)", [&bytes]).unwrap()), "u8 0 255");
}

#[test]
fn what_would_mislead_is_refused_with_its_span() {
    let cases = [
        ("a > 1 & b > 20", ErrorKind::Syntax, "1 & b"),
        ("(a > 1) & b > 20", ErrorKind::Type, "&"),
        ("max(a, b)", ErrorKind::Syntax, "b"),
        ("a ^ 2", ErrorKind::Type, "^"),
        ("a is b", ErrorKind::Syntax, "is"),
        ("sqr(a)", ErrorKind::Name, "sqr"),
        ("alpah + a", ErrorKind::Name, "alpah"),
        ("a * e", ErrorKind::Name, "e"),
        ("float(a)", ErrorKind::Type, "float"),
        ("u8(a) + 300", ErrorKind::Value, "300"),
        ("where(a > 0, u16(a), -9999)", ErrorKind::Value, "9999"),
        ("b ** -1", ErrorKind::Value, "**"),
        ("a + 9**9**9**9", ErrorKind::Value, "9**9"),
    ];
    for (text, kind, culprit) in cases {
        let inputs =
            [Input::from(&[1.0]).named("a"), Input::from(&[1_i32]).named("b"), Input::from(2.0).named("alpha")];
        let error = evaluate(text, inputs).unwrap_err();
        assert_eq!(error.kind(), kind, "{text}: {error}");
        assert!(text[error.span().unwrap()].contains(culprit) && error.help().is_some(), "{text}: {error:?}");
    }
}

#[test]
fn broken_text_is_a_syntax_error() {
    for text in [
        "",
        "# nothing",
        "a +",
        "(a",
        "a)",
        "a b",
        "1 2",
        "a = ",
        "f(",
        "0x",
        "1__0",
        "'a'",
        "a.",
        "a[]",
        "a $ b",
        "sin(a, b)",
        "lambda a: a",
        "a,,b",
        "\0",
    ] {
        let error = text.parse::<Expr>().unwrap_err();
        assert!(error.span().is_none_or(|span| text.get(span).is_some()), "{text}");
    }
}
