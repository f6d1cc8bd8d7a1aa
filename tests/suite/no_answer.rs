//! Steps with no answer: each loop notices one wherever it lies, and none that isn't there.

use mapfuse::internal::with_knobs;
use mapfuse::{Array, DType, Dispatcher, ErrorKind, Input, Options, Run, Scalar, View, Warning, Warnings};

use crate::agreement::{TALLY, compile, tiny_knobs, ways};
use crate::random::Random;

static TINY: [mapfuse::internal::Knobs; 2] = tiny_knobs(&TALLY);

#[test]
fn one_bad_element_is_noticed_in_any_loop() {
    let random = &mut Random::new(24);
    let steps = [
        ("100 // x", DType::U8, 0.0, Ok(Warning::DivisionByZero)),
        ("100 % x + y", DType::I8, 0.0, Ok(Warning::DivisionByZero)),
        ("where(y > 0, 100 // x, 0)", DType::I16, 0.0, Ok(Warning::DivisionByZero)),
        ("2**60 // x", DType::I64, 0.0, Ok(Warning::DivisionByZero)),
        ("u8(sin(x * 1e30))", DType::F64, f64::INFINITY, Ok(Warning::InvalidValue)),
        ("i16(x)", DType::F16, f64::NAN, Ok(Warning::InvalidValue)),
        ("2**x", DType::I8, -1.0, Err(ErrorKind::Value)),
        ("([5, 6, 7])[x]", DType::I32, -4.0, Err(ErrorKind::Index)),
        ("i64(timedelta64(x, 'D') * 2)", DType::I64, 9e18, Err(ErrorKind::Value)),
    ];
    let ends = ["{}", "sum({})", "max({}, axis=0)", "any({} < 99, axis=-1)", "all({} > 120)", "argmax({})"];
    for ((step, dtype, bad, fault), end) in steps.into_iter().flat_map(|step| ends.map(|end| (step, end))) {
        let expr = end.replace("{}", step).parse().unwrap();
        for options in ways() {
            let shape = random.pick(&[[2, 3], [2, 31], [3, 129], [70, 5], [2, 9000]]);
            let count = shape[0] * shape[1];
            for place in [None, Some(0), Some(count - 1), Some(random.below(count))] {
                let value = |index| Scalar::from(if Some(index) == place { bad } else { 1.0 });
                let x = Array::from_scalars(dtype, &shape, &(0..count).map(value).collect::<Vec<_>>()).unwrap();
                let y = vec![1.0; shape[1]];
                let inputs = [Input::from(&x).named("x"), Input::from(&y).named("y")];
                let usual = compile(&expr, &inputs, &options.threads(2)).unwrap();
                for kernel in [with_knobs(usual.clone(), &TINY[1]), usual] {
                    let warnings = Warnings::default();
                    let outcome = kernel.map_with(&inputs, &Run::default().warnings(&warnings));
                    let found = outcome.map(|_| warnings.iter().next()).map_err(|error| error.kind()).transpose();
                    assert_eq!(found, place.map(|_| fault), "{expr} at {place:?} of {shape:?}, {options:?}");
                }
            }
        }
    }
}

#[test]
fn only_outputs_that_must_stay_untouched_cost_a_pass() {
    let program = Dispatcher::new(&"table[index] + 1".parse().unwrap(), &Options::default());
    let (table, mut index, mut out) = ([10, 20], [1, 0, 2], [7; 3]);
    let stages = |prepared: mapfuse::Prepared| prepared.explain().unwrap().stages().len();
    let inputs = [(&table).into(), (&index).into()];
    let for_new = program.prepare(&inputs, &[]).unwrap();
    assert_eq!(stages(for_new.clone()), 1);
    assert_eq!(stages(program.prepare(&inputs, &[(&mut out).into()]).unwrap()), 2);

    let error = program.run(&inputs, &mut [(&mut out).into()]).unwrap_err();
    assert_eq!((error.to_string().as_str(), out), ("index 2 is out of range for `table`, whose length is 2", [7; 3]));
    assert_eq!(for_new.run(&inputs, &mut [(&mut out).into()]), Err(error.clone()));

    // In place, a first try would spoil the indexes that are to blame.
    let cells = std::cell::Cell::from_mut(&mut index[..]).as_slice_of_cells();
    assert_eq!(for_new.run(&[(&table).into(), View::from(cells).into()], &mut [cells.into()]), Err(error));
    assert_eq!(index, [1, 0, 2]);
}

#[test]
fn a_power_in_place_is_refused_before_it_writes() {
    let program = Dispatcher::new(&"2**n".parse().unwrap(), &Options::default());
    let mut n = [3, -1];
    let cells = std::cell::Cell::from_mut(&mut n[..]).as_slice_of_cells();
    let prepared = program.prepare(&[cells.into()], &[]).unwrap();
    assert_eq!(prepared.run(&[cells.into()], &mut [cells.into()]).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(n, [3, -1]);
}
