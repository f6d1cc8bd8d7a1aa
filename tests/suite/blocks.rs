//! Stages that run block by block, and calls that are run again.

use std::cell::Cell;

use mapfuse::internal::{Event, Knobs, Tally, reference_on_library_kernels, with_knobs};
use mapfuse::{DType, Input, Kernel, Options, View, ViewMut};

use crate::agreement::{assert_same, compile, tiny_knobs, ways};
use crate::array;
use crate::layouts::Layout;
use crate::random::Random;
use crate::shrinking::count_that_run;

const SOFTMAX: &str = "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)";
const ROW_WISE: [&str; 9] = [
    SOFTMAX,
    "d = x - mean(x, axis=-1, keepdims=True); d / sqrt(mean(d*d, axis=-1, keepdims=True) + 1e-5) * y",
    "std(x, axis=-1)",
    "var(x*y, axis=(-2, -1))",
    "e = exp(x); e, sum(e, axis=-1), y / max(e, axis=-1, keepdims=True)",
    "s = sum(tanh(x), axis=-1, keepdims=True); tanh(x) / s - mean(s)",
    "x * sum(y, axis=-2, keepdims=True) - sum(x, axis=-1, keepdims=True)",
    "x * any(y > 1, axis=-1, keepdims=True) + count_nonzero(x > 0, axis=-1, keepdims=True)",
    "x - reduce(y, lambda a, b: a + b, axis=-1, keepdims=True)",
];

fn values(random: &mut Random, count: usize) -> Vec<f32> {
    (0..count)
        .map(|_| if random.below(40) == 0 { f32::NEG_INFINITY } else { random.between(-3.0, 3.0) as f32 })
        .collect()
}

#[test]
fn blocks_change_no_bit_in_any_layout() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    count_that_run(600, |random| {
        let mut shape: Vec<_> = (0..2 + random.below(2)).map(|_| 2 + random.below(9)).collect();
        shape.push(random.pick(&[2, 7, 33, 70]));
        let layouts = [0; 2].map(|_| Layout::random(random, &shape));
        let data = layouts.each_ref().map(|layout| values(&mut random.for_data(), layout.span));
        // Mostly both lie alike, or else their order in memory would seldom be anything but C's.
        let other = random.below(3) / 2;
        let inputs = [
            Input::from(layouts[0].view(&data[0])).named("x"),
            Input::from(layouts[other].view(&data[other])).named("y"),
        ];
        let (text, options) = (random.pick(&ROW_WISE), random.pick(&ways()).threads(1 + random.below(3)));
        let kernel = with_knobs(compile(&text.parse().unwrap(), &inputs, &options).unwrap(), &TINY[0]);
        // These arrays are too small for blocks of the usual size.
        let whole = compile(&text.parse().unwrap(), &inputs, &Options::default()).unwrap();
        assert_same(&kernel.map(&inputs).unwrap(), &whole.map(&inputs).unwrap(), &(text, &inputs));
        true
    });
    assert!(TALLY.of(Event::Blocks) > 150, "{}", TALLY.of(Event::Blocks));
}

#[test]
fn large_row_wise_programs_run_in_blocks_and_agree_with_the_reference() {
    static TALLY: Tally = Tally::new();
    static COUNTING: Knobs = Knobs::counting(&TALLY);
    for shape in [&[1001, 300][..], &[2, 70_001, 3]] {
        let x = array(DType::F32, shape, values(&mut Random::new(1), shape.iter().product()));
        let (inputs, before) = ([Input::from(&x)], TALLY.of(Event::Blocks));
        let kernel = with_knobs(compile(&SOFTMAX.parse().unwrap(), &inputs, &Options::default()).unwrap(), &COUNTING);
        assert_same(&kernel.map(&inputs).unwrap(), &reference_on_library_kernels(&kernel, &inputs).unwrap(), &shape);
        assert_eq!(TALLY.of(Event::Blocks), before + 1);
    }
}

/// One kernel meets the same layouts again and again, while the output moves over the input.
#[test]
fn a_call_that_is_run_again_minds_where_its_arrays_lie_now() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    const SIDE: usize = 24;
    let (shape, by_rows, by_columns) = ([SIDE; 2], [SIDE as isize, 1], [1, SIDE as isize]);
    let old = values(&mut Random::new(2), 3 * SIDE * SIDE);
    let y = array(DType::F32, &shape, old[..SIDE * SIDE].iter().copied());
    for text in [SOFTMAX, "x / sum(x, axis=1, keepdims=True)", "y + sum(x*x, axis=1)", "x + y"] {
        let mut kernel = None::<Kernel>;
        for (start, strides) in [2 * SIDE * SIDE, 0, SIDE, 0, 1, 2 * SIDE * SIDE]
            .into_iter()
            .flat_map(|start| [(start, by_rows); 2])
            .chain([(0, by_columns), (0, by_rows)])
        {
            let mut memory = old.clone();
            let cells = Cell::from_mut(&mut memory[..]).as_slice_of_cells();
            let x = View::from(cells).strided(0, &shape, &by_rows).unwrap();
            let inputs = [
                Input::from(x).named("x"),
                Input::from(View::from(&y).strided(0, &shape, &by_columns).unwrap()).named("y"),
            ];
            let new = || compile(&text.parse().unwrap(), &inputs, &Options::default()).unwrap();
            let expected = new().map(&inputs).unwrap();

            let out = ViewMut::from(cells).strided(start, &shape, &strides).unwrap();
            kernel.get_or_insert_with(|| with_knobs(new(), &TINY[0])).run(&inputs, &mut [out]).unwrap();
            let found = mapfuse::map(&mapfuse::_1, [View::from(cells).strided(start, &shape, &strides).unwrap()]);
            assert_same(&[found.unwrap()], &expected, &(text, start, strides));
        }
    }
    assert!(TALLY.of(Event::Blocks) > 10);
}

#[test]
fn a_kernel_takes_more_shapes_and_values_than_it_remembers() {
    let x = values(&mut Random::new(3), 400);
    let inputs =
        |rows: usize, gain: f64| [View::from(&x).strided(0, &[rows, 5], &[7, 1]).unwrap().into(), Input::from(gain)];
    let kernel = compile(&"mean(x * gain, axis=0)".parse().unwrap(), &inputs(2, 0.0), &Options::default()).unwrap();
    let mut random = Random::new(4);
    for _ in 0..200 {
        let inputs = inputs(1 + 7 * random.below(7), random.between(0.0, 9.0));
        assert_same(&kernel.map(&inputs).unwrap(), &reference_on_library_kernels(&kernel, &inputs).unwrap(), &inputs);
    }
}
