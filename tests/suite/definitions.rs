//! Functions that a text or a library defines.

use mapfuse::{Definitions, ErrorKind, Expr, map};

fn on_two_and_three(expr: &Expr) -> Vec<i32> {
    map(expr, [&[2_i32, 3]]).unwrap().as_slice::<i32>().unwrap().to_vec()
}

#[test]
fn a_defined_function_is_its_body() {
    for (text, expected) in [
        ("f = lambda t: t*t + 1; f(x)", [5, 10]),
        ("f = lambda a, b: a - b; g = lambda b, a: f(b, a)*a; g(x, 1)", [1, 2]),
        ("ten = lambda: 10; x*ten()", [20, 30]),
        ("abs = lambda t: abs(t) + 1; abs(-x) + np.abs(-x)", [5, 7]),
        ("f = lambda t: t + 1; f = lambda t: f(t)*2; f(x)", [6, 8]),
        ("f = lambda t: t + 1; f = f(x); f(f)", [4, 5]),
        // A free variable is looked up at the call, as in Python, and never among a caller's parameters.
        ("k = 1; f = lambda t: k*t; k = 5; f(x)", [10, 15]),
        ("f = lambda t: k*t; g = lambda k: f(k); k = 5; g(x)", [10, 15]),
        ("centre = lambda t: t - max(t); centre(x)", [-1, 0]),
        ("join = lambda a, b: a*b; x + reduce(x, join) + reduce(x, lambda p, q: join(q, p))", [14, 15]),
    ] {
        let expr: Expr = text.parse().unwrap();
        assert_eq!(on_two_and_three(&expr), expected, "{text}");
        assert_eq!(on_two_and_three(&expr.to_string().parse().unwrap()), expected, "{expr}");
    }
}

#[test]
fn a_library_serves_a_text_that_may_shadow_it() {
    let library: Definitions = "# Ours.\ntwice = lambda t: 2*t\n\nshift = lambda t: twice(t) + x\n".parse().unwrap();
    for (text, expected) in [
        ("twice(x)", [4, 6]),
        ("twice = lambda t: 0*t; shift(x) + twice(x)", [6, 9]),
        // The text's statements don't reach into the library.
        ("y = x; x = 100; shift(y)", [6, 9]),
        ("y = x; x = 100; own = lambda t: shift(t); own(y)", [6, 9]),
    ] {
        assert_eq!(on_two_and_three(&Expr::parse_with(text, &library).unwrap()), expected, "{text}");
    }
    let text = "1 + twice(x)";
    let bits: Definitions = "twice = lambda some_long_name: some_long_name << 1".parse().unwrap();
    let error = map(&Expr::parse_with(text, &bits).unwrap(), [&[1.0_f32]]).unwrap_err();
    assert_eq!(&text[error.span().unwrap()], "twice(x)");
    assert!("k = 2".parse::<Definitions>().unwrap_err().to_string().contains("only definitions"));
}

#[test]
fn a_wrong_definition_is_refused_with_its_cause() {
    for (text, cause) in [
        ("f = lambda t: f(t); f(x)", "can't call itself"),
        ("f = lambda t: g(t); g = lambda t: f(t); f(x)", "unknown function `g`"),
        ("f = lambda t: t; f(x, x)", "takes 1 argument, but has 2"),
        ("f = lambda t: t; f(t=x)", "by position"),
        ("f = lambda t, t: t; f(x, x)", "two parameters are called"),
        ("f = lambda t=1: t; f(x)", "default"),
        ("f = lambda t: t", "ends with a function"),
        ("f = lambda t: lambda u: t; f(x)", "isn't a value"),
        ("f = lambda a, b: a + sum(b); reduce(x, f)", "can't hold a reduction"),
        ("f = lambda a, b: a + y; reduce(x, f)", "not `y`"),
    ] {
        let error = text.parse::<Expr>().unwrap_err();
        assert!(error.to_string().contains(cause) && error.span().is_some(), "{text}: {error}");
    }
}

#[test]
fn a_tower_of_functions_meets_the_limit() {
    let tower = |base: &str, floors: usize| {
        let floor = |number: usize| format!("f{} = lambda t: f{number}(f{number}(t))\n", number + 1);
        format!("f0 = lambda t: {base}\n{}f{floors}(x)", (0..floors).map(floor).collect::<String>())
    };
    assert_eq!(on_two_and_three(&tower("t + 1", 8).parse().unwrap()), [258, 259]);
    assert!(tower("t + 1", 16).parse::<Expr>().is_ok());
    for text in [tower("t + 1", 17), tower("t + 1", 1000), tower("1", 1000)] {
        assert_eq!(text.parse::<Expr>().unwrap_err().kind(), ErrorKind::Limit);
    }
}
