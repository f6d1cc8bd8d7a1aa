//! Random typed programs: the reference evaluator, the unfused path and the fused loop agree at every width.

use mapfuse::internal::Event;
use mapfuse::{DType, Expr, Input, Options};

use crate::agreement::{TALLY, a_random_program_agrees, assert_same, compile, random_array, unless_refused};
use crate::programs::{Programs, random_dtype};
use crate::random::Random;
use crate::shrinking::count_that_run;

#[test]
fn maps_of_every_length_up_to_200() {
    let programs = Programs::new(4, false);
    assert!(count_that_run(3000, |random| a_random_program_agrees(&programs, &[random.below(201)], random)) > 1000);
}

#[test]
fn programs_with_broadcasting_and_reductions() {
    let programs = Programs::new(4, true);
    let agrees = |random: &mut Random| {
        let shape: Vec<_> =
            (0..1 + random.below(3)).map(|_| random.pick(&[2, 2, 1, 0, 3, 3, 5, 7, 16, 17, 35])).collect();
        a_random_program_agrees(&programs, &shape, random)
    };
    assert!(count_that_run(4000, agrees) > 700);
    for event in [Event::Threaded, Event::BufferedTiles, Event::Halved, Event::Streamed] {
        assert!(TALLY.of(event) > 100, "{event:?} happened {} times", TALLY.of(event));
    }
}

#[test]
fn programs_with_subscripts_and_lookups() {
    let programs =
        [false, true].map(|with_reductions| Programs { with_indexing: true, ..Programs::new(4, with_reductions) });
    let agrees = |random: &mut Random| {
        let shape: Vec<_> = (0..1 + random.below(2)).map(|_| random.pick(&[2, 3, 3, 1, 0, 5, 17, 70])).collect();
        a_random_program_agrees(&programs[random.below(2)], &shape, random)
    };
    assert!(count_that_run(3000, agrees) > 300);
}

#[test]
fn programs_with_scans_windows_and_joins() {
    let agrees = |random: &mut Random| {
        let (with_reductions, with_indexing) = (random.below(3) == 2, random.below(4) == 3);
        let programs = Programs { with_series: true, with_indexing, ..Programs::new(4, with_reductions) };
        let shapes: [&[_]; 10] =
            [&[5], &[1], &[0], &[300], &[3, 70], &[70, 3], &[9, 37], &[41, 9], &[2, 0], &[3, 2, 17]];
        a_random_program_agrees(&programs, random.pick(&shapes), random)
    };
    assert!(count_that_run(3000, agrees) > 400);
    for event in [Event::LinesAbreast, Event::LineCut, Event::Pieces] {
        assert!(TALLY.of(event) > 100, "{event:?} happened {} times", TALLY.of(event));
    }
}

#[test]
fn programs_with_groups_and_filters() {
    let agrees = |random: &mut Random| {
        let (with_reductions, with_series) = (random.below(4) == 3, random.below(4) == 3);
        let programs = Programs { with_groups: true, with_series, ..Programs::new(4, with_reductions) };
        let shapes: [&[_]; 10] = [&[5], &[1], &[0], &[150], &[3, 40], &[40, 3], &[9, 7], &[2, 0], &[0, 2], &[3, 2, 7]];
        a_random_program_agrees(&programs, random.pick(&shapes), random)
    };
    assert!(count_that_run(3000, agrees) > 400);
    for event in [Event::Merged, Event::Compressed] {
        assert!(TALLY.of(event) > 100, "{event:?} happened {} times", TALLY.of(event));
    }
}

#[test]
fn programs_with_iteration() {
    let agrees = |random: &mut Random| {
        let [with_reductions, with_indexing, with_series, with_groups] =
            [2, 5, 5, 5].map(|odds| random.below(odds) == 1);
        let plain = Programs::new(4, with_reductions);
        let programs = Programs { with_iteration: true, with_indexing, with_series, with_groups, ..plain };
        let shapes: [&[_]; 8] = [&[5], &[1], &[0], &[150], &[3, 40], &[40, 3], &[9, 37], &[3, 2, 7]];
        a_random_program_agrees(&programs, random.pick(&shapes), random)
    };
    assert!(count_that_run(2500, agrees) > 400);
}

#[test]
fn printed_programs_parse_back_and_mean_the_same() {
    let ran = count_that_run(2000, |random| {
        let [with_series, with_iteration] = [3, 4].map(|odds| random.below(odds) == 2);
        let programs = Programs { with_series, with_iteration, ..Programs::new(2, true) };
        let Some(expr) = unless_refused(programs.text(random).parse::<Expr>()) else { return false };
        let printed = expr.to_string();
        assert_eq!(printed.parse::<Expr>().unwrap().to_string(), printed);

        let arrays =
            [0, 1].map(|_| random_dtype(random)).map(|dtype| random_array(&mut random.for_data(), dtype, &[3, 4]));
        let (inputs, options) = (arrays.each_ref().map(Input::from), Options::default());
        let Some(expected) =
            unless_refused(compile(&expr, &inputs, &options).and_then(|kernel| kernel.reference(&inputs)))
        else {
            return false;
        };
        let plan =
            mapfuse::explain(&expr, &mapfuse::Signature::new(inputs.iter().map(Input::input_type)), &options).unwrap();
        let typed = plan.emit(mapfuse::Emit::Graph).unwrap();
        // The text of a count or a mask doesn't show the shape that it is broadcast to.
        if !printed.contains("where=") && !printed.contains("reduce(") {
            let found =
                compile(&typed.parse().unwrap(), &inputs, &options).unwrap_or_else(|error| panic!("{typed}: {error}"));
            assert_same(&found.reference(&inputs).unwrap(), &expected, &(printed, typed));
        }
        plan.simplified().to_string().parse::<Expr>().unwrap();
        true
    });
    assert!(ran > 300, "{ran}");
}

#[test]
fn numexprs_dialect_has_its_own_types() {
    let (narrow, single) = ([200_u8], [0.5_f32]);
    let inputs = [Input::from(&narrow), Input::from(&single)];
    let expr = mapfuse::binding::parse_numexpr("a + a, sqrt(a), a*b, 300").unwrap();
    let expr = expr.cast_outputs(&[DType::I32, DType::F64, DType::F32, DType::U8]);
    let results = compile(&expr, &inputs, &Options::default()).unwrap().map(&inputs).unwrap();
    let shown: Vec<_> = results.iter().map(crate::shown).collect();
    assert_eq!(shown, ["i32 400", "f64 14.142135623730951", "f32 100.0", "u8 44"]);
}
