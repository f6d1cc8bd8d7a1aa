//! Below the limits nothing recurses or blows up, and past them the error names the limit.

use mapfuse::{_1, DType, Emit, ErrorKind, Expr, Fusion, Input, Options, Signature, View};

use crate::agreement::compile;
use crate::{evaluate, shown};

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

/// Runs, prints, explains and drops a program over the integers 1, 2 and 3.
fn survives(expr: &Expr, expected: &str) {
    let inputs = [Input::from(&[1_i64, 2, 3])];
    for options in [Options::default(), Options::default().fusion(Fusion::Never)] {
        assert_eq!(shown(&compile(expr, &inputs, &options).unwrap().map(&inputs).unwrap().pop().unwrap()), expected);
    }
    assert_eq!(
        shown(
            &compile(&expr.to_string().parse().unwrap(), &inputs, &Options::default())
                .unwrap()
                .reference(&inputs)
                .unwrap()
                .pop()
                .unwrap()
        ),
        expected
    );
    let plan = mapfuse::explain(expr, &Signature::new([DType::I64]), &Options::default()).unwrap();
    assert!(
        plan.emit(Emit::Report).unwrap().len() < 20_000 && plan.codelets(false).iter().all(|name| name.len() <= 4096)
    );
}

#[test]
fn a_chain_of_fifty_thousand_additions() {
    on_a_small_stack(|| {
        survives(&format!("x{}", " + x".repeat(50_000)).parse().unwrap(), "i64 50001 100002 150003");
        survives(&(0..50_000).fold(_1, |sum, _| sum + 1), "i64 50001 50002 50003");
    });
}

#[test]
fn deep_nesting_of_every_kind() {
    on_a_small_stack(|| {
        survives(&format!("{}x{}", "(1 + ".repeat(1000), ")".repeat(1000)).parse().unwrap(), "i64 1001 1002 1003");
        survives(&format!("{}x{}", "abs(".repeat(1000), ")".repeat(1000)).parse().unwrap(), "i64 1 2 3");
        survives(&format!("{}x", "-".repeat(50_001)).parse().unwrap(), "i64 -1 -2 -3");
        survives(&format!("x{}", "**1".repeat(50_000)).parse().unwrap(), "i64 1 2 3");
        survives(&format!("{}x", "not ".repeat(50_001)).parse().unwrap(), "bool False False False");
    });
}

#[test]
fn a_graph_that_doubles_sixty_times() {
    on_a_small_stack(|| {
        let expected = format!("i64 {} {} {}", 1_i64 << 60, 2_i64 << 60, 3_i64 << 60);
        survives(&"x = x + x\n".repeat(60).parse().unwrap(), &expected);
        survives(&(0..60).fold(_1, |x, _| &x + &x), &expected);
    });
}

#[test]
fn wide_programs_are_split_into_loops() {
    let arrays: Vec<_> = (0..1024_i64).map(|value| [value; 40]).collect();
    let sum = (1..=1024).map(|number| format!("_{number}")).collect::<Vec<_>>().join(" + ");
    assert_eq!(evaluate(&sum, &arrays).unwrap().as_slice::<i64>().unwrap(), [1023 * 512; 40]);
    let list = |item: fn(i32) -> String| (1..=2000).map(item).collect::<Vec<_>>().join(", ");
    survives(&list(|step| format!("x + {step}")).parse().unwrap(), "i64 2001 2002 2003");
    survives(&list(|step| format!("sum(x * {step})")).parse().unwrap(), "i64 12000");
    survives(&list(|_| "x".into()).parse().unwrap(), "i64 1 2 3");
    survives(&"x = x + min(x) - 1\n".repeat(2000).parse().unwrap(), "i64 1 2 3");
}

#[test]
fn each_limit_is_named() {
    on_a_small_stack(|| {
        let cases = [
            ("(".repeat(300_000), "1000 levels"),
            (" ".repeat(2 << 20), "1 MiB"),
            (format!("x{}", "+x".repeat(100_001)), "100000 operations"),
        ];
        for (text, limit) in cases {
            let error = evaluate(&text, [1.0]).unwrap_err();
            assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(limit), "{error}");
        }
        let vast = [Input::from(View::from(&[1.0]).strided(0, &[2; 32], &[0; 32]).unwrap())];
        let kernel = compile(&(_1 + 1), &vast, &Options::default()).unwrap();
        assert_eq!(
            [kernel.reference(&vast).unwrap_err().kind(), kernel.verify().unwrap_err().kind()],
            [ErrorKind::Limit; 2]
        );
        let endless = View::from(&[1.0]).strided(0, &[1 << 21, 1 << 22], &[0, 0]).unwrap();
        assert!(evaluate("sum(x, axis=0)", [endless]).unwrap_err().to_string().contains("elements in a reduction"));
        assert!(evaluate("x", [1.0; 1025]).unwrap_err().to_string().contains("1024 inputs"));
        assert_eq!(mapfuse::demangle(&"NEGATEu_".repeat(100_000)).unwrap_err().kind(), ErrorKind::Limit);
    });
}
