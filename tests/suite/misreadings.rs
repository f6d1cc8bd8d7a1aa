//! Text that could be read in two ways, with the reading that a user of NumPy means.

use mapfuse::{Expr, Input};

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
fn what_python_has_and_the_language_lacks_gets_a_way_out() {
    for (text, way_out) in [
        ("ln(x)", "`log`"),
        ("len(x)", "size(x, axis=0)"),
        ("x.shape[0]", "size(x, axis=0)"),
        ("x @ x", "sum(a * b, axis=-1)"),
        ("np.dot(x, x)", "sum(a * b, axis=-1)"),
        ("np.linalg.norm(x)", "sqrt(sum("),
        ("\"\"\"Doubles it.\n\"\"\"\n2 * x", "comment"),
        ("y = 2 * x\nreturn y", "the last line"),
        ("return (x)", "the last line"),
        ("def f(x): return x", "lambda"),
        ("import numpy as np\nx", "leave it out"),
    ] {
        assert!(answer(text).contains(way_out), "{text}: {}", answer(text));
    }
}

#[test]
fn an_update_binds_its_name_again() {
    for symbol in ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"] {
        let expected = shown(&evaluate(&format!("(x + 5) {symbol} 2"), [&[1_i32, 300]]).unwrap());
        assert_eq!(answer(&format!("n = x + 5; n {symbol}= 1 + 1; n")), expected, "{symbol}");
        assert_eq!(answer(&format!("x += 5\nx {symbol}= 2")), expected, "{symbol}");
    }
    assert_eq!(answer("x *= 3; x += x"), answer("6 * x"));
    assert!(answer("x[0] += 1").contains("only a plain name"));
    assert!(answer("_1 += 1").contains("can't be assigned to"));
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
    for other in "gammainc cot arccoth elu selu mode log3 exp1".split(' ') {
        let refusal = answer(&format!("{other}(x)"));
        assert!(refusal.contains("no such function; `mapfuse ops`"), "{refusal}");
    }
    for text in ["f4(x)", "x.astype(f4)"] {
        assert!(answer(text).contains("`f4` is `f32`"), "{text}");
    }
}

#[test]
fn an_input_without_a_name_never_binds_to_a_false_placeholder() {
    for text in ["_0 - _1", "_01 + _2", "_0"] {
        assert!(outcome(evaluate(text, [&[10, 20], &[1, 2]])).contains("count from 1"), "{text}");
    }
    assert_eq!(outcome(evaluate("_0 * 2", [Input::from(4).named("_0")])), "i64 8");
}

#[test]
fn the_exact_spelling_of_a_name_wins_and_then_its_normal_form() {
    let (micro, mu) = (|| Input::from(1).named("\u{b5}"), || Input::from(20).named("\u{3bc}"));
    assert_eq!(outcome(evaluate("\u{b5} * 3", [mu()])), "i64 60");
    assert_eq!(outcome(evaluate("\u{b5} * 3", [mu(), micro()])), "i64 3");
    assert_eq!(outcome(evaluate("\u{3bc} - \u{b5}", [micro(), mu()])), "i64 19");
    assert_eq!(outcome(evaluate("\u{3bc} - \u{b5}", [5, 3])), "i64 2");
}

#[test]
fn backticks_quote_any_name() {
    for name in ["lot #", "it's @ (°C)", "in", "True", "2nd", "a`b", "a\nb", "sin", "x"] {
        let quoted = format!("`{}`", name.replace('`', "``"));
        let expr: Expr = format!("`my sum` = {quoted} + True; `my sum` * 2").parse().unwrap();
        for expr in [expr.to_string().parse().unwrap(), expr] {
            assert_eq!(expr.names(), [name]);
            assert_eq!(outcome(mapfuse::map(&expr, [Input::from(4).named(name)])), "i64 10");
        }
    }
    assert!(answer("`x + 1").contains("never closed") && answer("`` + 1").contains("empty"));
}

#[test]
fn amax_and_amin_take_an_axis_by_position() {
    assert_eq!([answer("amax(x, 0)"), answer("np.amin(x, -1, initial=0)")], ["i32 300", "i32 0"]);
    assert!(answer("amax(x, 1)").contains("axis 1 is out of range"));
    assert!(answer("max(x, 0)").contains("ambiguous"));
}

#[test]
fn an_integer_past_128_bits_is_exact_until_it_meets_a_float() {
    let cases = [
        ("f64(x) / 10**40", "f64 1e-40 3e-38"),
        ("x / -10000000000000000000000000000000000000000", "f64 -1e-40 -3e-38"),
        ("x + (10**40 + 7) % 10**20", "i32 8 307"),
        ("(1 << 200) >> 199", "i64 2"),
        ("10**400 / 10**399", "f64 10.0"),
        ("10**40 + 1 > 10**40", "bool True"),
        ("(-1) ** (10**40 + 1) + (-1) ** 10**40 * 10", "i64 9"),
        ("sqrt(10**40)", "f64 1e20"),
        ("x < 10**40", "bool True True"),
        ("clip(x, -10**40, 10**40)", "i32 1 300"),
    ];
    for (text, expected) in cases {
        assert_eq!(answer(text), expected, "{text}");
        assert_eq!(answer(&text.parse::<Expr>().unwrap().to_string()), expected, "{text}");
    }
    for (text, words) in [("x + 10**40", "fit i32"), ("x / 10**400", "fit f64"), ("2**5000 * 0", "4096 bits")] {
        assert!(answer(text).contains(words), "{text}");
    }
    assert!(answer(&"9".repeat(1_000_000)).contains("4096 bits"));
}

#[test]
fn a_huge_integer_may_arrive_at_run_time() {
    let with = |text| outcome(evaluate(text, [Input::from(&[2_u8]), Input::huge_integer(-1e40)]));
    assert_eq!([with("x * 1.0 * n"), with("x > n"), with("clip(x, n, 1)")], ["f64 -2e40", "bool True", "u8 1"]);
    assert!(with("x * n").contains("fit u8") && with("x / (n + 1)").contains("overflows"));
}
