//! Random typed programs: the reference evaluator, the unfused path and the fused loop agree at both widths.

use mapfuse::{DType, Expr, Input, Options};
use rayon::prelude::*;

use crate::agreement::{a_random_program_agrees, assert_same, compile, random_array};
use crate::programs::Programs;
use crate::random::Random;

fn count_agreeing(seeds: u64, programs: &Programs, shape: impl Fn(&mut Random) -> Vec<usize> + Sync) -> usize {
    let agrees = |&seed: &u64| {
        let random = &mut Random::new(seed);
        a_random_program_agrees(programs, &shape(random), random)
    };
    (0..seeds).into_par_iter().filter(agrees).count()
}

#[test]
fn maps_of_every_length_up_to_200() {
    assert!(count_agreeing(3000, &Programs::new(4, false), |random| vec![random.below(201)]) > 1000);
}

#[test]
fn programs_with_broadcasting_and_reductions() {
    let shape = |random: &mut Random| {
        (0..1 + random.below(3)).map(|_| random.pick(&[0, 1, 2, 2, 3, 3, 5, 7, 16, 17, 35])).collect()
    };
    assert!(count_agreeing(4000, &Programs::new(4, true), shape) > 700);
}

#[test]
fn printed_programs_parse_back_and_mean_the_same() {
    let (programs, mut ran) = (Programs::new(2, true), 0);
    for seed in 0..1500 {
        let mut random = Random::new(seed);
        let Ok(expr) = programs.text(&mut random).parse::<Expr>() else { continue };
        let printed = expr.to_string();
        assert_eq!(printed.parse::<Expr>().unwrap().to_string(), printed);

        let arrays = [0, 1].map(|_| random.pick(DType::ALL)).map(|dtype| random_array(&mut random, dtype, &[3, 4]));
        let (inputs, options) = (arrays.each_ref().map(Input::from), Options::default());
        let Ok(expected) = compile(&expr, &inputs, &options).and_then(|kernel| kernel.reference(&inputs)) else {
            continue;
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
        ran += 1;
    }
    assert!(ran > 300, "{ran}");
}
