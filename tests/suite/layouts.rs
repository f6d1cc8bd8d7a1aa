//! Any strides, alignment, byte order and overlap give what contiguous copies would.

use std::cell::Cell;

use mapfuse::internal::{Event, Knobs, Tally, with_knobs};
use mapfuse::{Array, DType, ErrorKind, Input, Options, Scalar, View, ViewMut};

use crate::agreement::{assert_same, compile, random_array, tiny_knobs, unless_refused, ways};
use crate::programs::REALS;
use crate::random::Random;
use crate::shrinking::count_that_run;
use crate::{array, evaluate};

/// Where an array lies in a flat one: its axes in any order, some stepped or reversed.
#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: usize,
    /// How many elements the flat array needs.
    pub span: usize,
}

impl Layout {
    pub fn random(random: &mut Random, shape: &[usize]) -> Self {
        let mut order: Vec<_> = (0..shape.len()).rev().collect();
        if random.below(3) == 2 {
            order.sort_by_cached_key(|_| random.below(256));
        }
        let (mut layout, mut stride) =
            (Self { shape: shape.into(), strides: vec![0; shape.len()], offset: 0, span: 1 }, 1);
        for axis in order {
            stride = stride * random.pick(&[1, 1, 1, 1, 1, 2]) + random.pick(&[0, 0, 0, 0, 0, 3]);
            let (reach, is_reversed) = (stride * shape[axis].saturating_sub(1), random.below(6) == 5);
            layout.strides[axis] = if is_reversed { -(stride as isize) } else { stride as isize };
            layout.offset += if is_reversed { reach } else { 0 };
            layout.span += reach;
            stride *= shape[axis].max(1);
        }
        layout
    }

    pub fn view<'a>(&self, flat: impl Into<View<'a>>) -> View<'a> {
        flat.into().strided(self.offset, &self.shape, &self.strides).unwrap()
    }

    pub fn view_mut<'a>(&self, flat: impl Into<ViewMut<'a>>) -> ViewMut<'a> {
        flat.into().strided(self.offset, &self.shape, &self.strides).unwrap()
    }

    /// Each element's place in the flat array, in C order.
    pub fn places(&self) -> Vec<usize> {
        let step = |places: Vec<usize>, (&length, &stride): (&usize, &isize)| {
            places
                .iter()
                .flat_map(|place| (0..length as isize).map(move |index| place.wrapping_add_signed(index * stride)))
                .collect()
        };
        self.shape.iter().zip(&self.strides).fold(vec![self.offset], step)
    }
}

pub fn random_shape(random: &mut Random) -> Vec<usize> {
    let lengths = [0, 1, 2, 3, 3, 4, 7, 16, 32, 33, 64, 100, 257, 600, 5000];
    std::iter::repeat_with(|| (0..random.below(5)).map(|_| random.pick(&lengths)).collect::<Vec<_>>())
        .find(|shape| shape.iter().map(|&length| length.max(1)).product::<usize>() < 40_000)
        .unwrap()
}

/// Exact whatever the order of a reduction, so that any layout must give the same bits.
const PROGRAMS: [&str; 8] = [
    "a + b",
    "where(a > b, a, b) * a",
    "exp(f32(a) * 9) + b",
    "a < b",
    "sum(i64(a) * i16(b))",
    "sum(i32(a) - i8(b), axis=0)",
    "max(i32(a) ^ i32(b), axis=-1, initial=0, keepdims=True) + a",
    "count_nonzero(a > b, axis=(0, -1))",
];

#[test]
fn random_layouts_agree_with_the_reference() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    let agrees = |random: &mut Random| {
        let (shape, text) = (random_shape(random), random.pick(&PROGRAMS));
        let mut smaller = shape[random.below(shape.len() + 1) * random.below(2)..].to_vec();
        smaller.iter_mut().filter(|_| random.below(4) == 3).for_each(|length| *length = 1);
        let operands = [shape, smaller].map(|shape| {
            let (mut layout, dtype) = (Layout::random(random, &shape), random.pick(&REALS));
            layout
                .strides
                .iter_mut()
                .filter(|stride| **stride > 0 && random.below(12) == 11)
                .for_each(|stride| *stride = 0);
            // One byte in front misaligns every element.
            let skew = random.below(2);
            (
                [&[0][..skew], random_array(&mut random.for_data(), dtype, &[layout.span]).as_bytes()].concat(),
                skew,
                dtype,
                layout,
                random.below(5) == 4,
            )
        });
        let inputs = operands.each_ref().map(|(bytes, skew, dtype, layout, is_swapped)| {
            let view = layout.view(View::from_bytes(&bytes[*skew..], *dtype).unwrap());
            Input::from(if *is_swapped { view.byte_swapped() } else { view })
        });
        let options = random.pick(&ways()).threads(1 + random.below(3));
        let Some(kernel) = unless_refused(compile(&text.parse().unwrap(), &inputs, &options)) else { return false };
        let expected = mapfuse::internal::reference_on_library_kernels(&kernel, &inputs).unwrap();

        let (dtype, layout, is_swapped) =
            (expected[0].dtype(), Layout::random(random, expected[0].shape()), random.below(5) == 4);
        let mut bytes = vec![0xA5; layout.span * dtype.size()];
        let target = layout.view_mut(ViewMut::from_bytes(&mut bytes, dtype).unwrap());
        let kernel = random.pick(&[None, Some(&TINY[0]), Some(&TINY[1])]).into_iter().fold(kernel, with_knobs);
        kernel.run(&inputs, &mut [if is_swapped { target.byte_swapped() } else { target }]).unwrap();
        let take = |place: usize| {
            let element = &mut bytes[place * dtype.size()..][..dtype.size()];
            if !is_swapped {
                element.reverse();
            }
            Scalar::from_bits(
                dtype,
                element.iter_mut().fold(0, |bits, byte| bits << 8 | u128::from(std::mem::replace(byte, 0xA5))),
            )
        };
        assert_same(
            &[array(dtype, &layout.shape, layout.places().into_iter().map(take))],
            &expected,
            &(text, &inputs, &layout),
        );
        assert!(bytes.iter().all(|&byte| byte == 0xA5), "{text} wrote between the output's elements");
        true
    };
    assert!(count_that_run(4000, agrees) > 3200);
    for event in [Event::Threaded, Event::BufferedTiles, Event::Halved, Event::Streamed] {
        assert!(TALLY.of(event) > 5, "{event:?} happened {} times", TALLY.of(event));
    }
}

#[test]
fn outputs_read_old_values_under_any_overlap() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    let (mut ran, mut refused) = (0, 0);
    for seed in 0..1500 {
        let mut random = Random::new(seed);
        let shape = vec![random.pick(&[1, 2, 5, 40]), random.pick(&[1, 3, 32, 70])];
        let mut layouts = [0; 4].map(|_| Layout::random(&mut random, &shape));
        let room = 3 * layouts.iter().map(|layout| layout.span).max().unwrap();
        layouts.iter_mut().for_each(|layout| layout.offset += random.below(room - layout.span));
        for position in (0..2).filter(|_| random.below(2) == 0) {
            layouts[2 + position] = layouts[position].clone();
        }
        let before: Vec<i32> = (0..room).map(|_| random.bits() as i32).collect();
        let text = random.pick(&["a + b, a - b", "b, a", "a - sum(a, dtype=i32), b*2", "a*3 + 1, b - max(a, axis=0)"]);
        let (inputs, mut memory) =
            ([0, 1].map(|position| Input::from(layouts[position].view(&before))), before.clone());
        let kernel = compile(&text.parse().unwrap(), &inputs, &random.pick(&ways()).threads(3)).unwrap();
        let kernel = if seed % 2 == 0 { kernel } else { with_knobs(kernel, &TINY[0]) };

        let cells = Cell::from_mut(&mut memory[..]).as_slice_of_cells();
        let outcome = kernel.run(
            &[0, 1].map(|position| layouts[position].view(cells).into()),
            &mut [2, 3].map(|position| layouts[position].view_mut(cells)),
        );
        let (places, mut expected) = ([2, 3].map(|position| layouts[position].places()), before.clone());
        if places[0].iter().any(|place| places[1].contains(place)) {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Overlap);
            refused += 1;
        } else {
            outcome.unwrap();
            for (places, result) in places.iter().zip(kernel.reference(&inputs).unwrap()) {
                places.iter().zip(result.as_slice().unwrap()).for_each(|(&place, &value)| expected[place] = value);
            }
            ran += 1;
        }
        assert!(memory == expected, "seed {seed}: {text} on {layouts:?}");
    }
    assert!(ran > 300 && refused > 300, "{ran} ran, {refused} were refused");
}

#[test]
fn in_place_work_resumes_after_hard_blocks() {
    let before: Vec<f32> = (0..70_001).map(|index| if index % 997 == 0 { 1e30 } else { index as f32 * 0.01 }).collect();
    let (expr, mut values) = ("sin(x) + x".parse().unwrap(), before.clone());
    mapfuse::map_in_place(&expr, &mut values[1..], [0.0; 0]).unwrap();
    assert_eq!(values[1..], *mapfuse::map(&expr, [&before[1..]]).unwrap().as_slice::<f32>().unwrap());
}

#[test]
fn results_too_large_for_the_cache_are_whole() {
    static TALLY: Tally = Tally::new();
    static COUNTING: Knobs = Knobs::counting(&TALLY);
    let (rows, row) = (40_000, array(DType::F32, &[256], 0..256));
    let x = evaluate("a + b", [&array(DType::F32, &[rows, 1], 0..rows as i32), &row]).unwrap();
    for (text, inputs) in [("x * 2 + 1", vec![&x]), ("x + row", vec![&x, &row])] {
        let kernel = compile(
            &text.parse().unwrap(),
            &inputs.iter().map(|&array| array.into()).collect::<Vec<_>>(),
            &Options::default(),
        )
        .unwrap();
        let kernel = with_knobs(kernel, &COUNTING);
        let expected = |index: usize| {
            if inputs.len() == 1 { (index / 256 + index % 256) * 2 + 1 } else { index / 256 + 2 * (index % 256) }
        };
        for skew in [0, 1, 4] {
            let mut out = vec![0.0_f32; rows * 256 + skew];
            let target = ViewMut::from(&mut out[skew..]).reshape(&[rows, 256]).unwrap();
            kernel.run(&inputs.iter().map(|&array| array.into()).collect::<Vec<_>>(), &mut [target]).unwrap();
            assert!(out[skew..].iter().enumerate().all(|(index, &value)| value == expected(index) as f32), "{text}");
        }
    }
    // Only rows that start 4 bytes off can't be streamed.
    assert_eq!(TALLY.of(Event::Streamed), 5);
}

#[test]
fn results_of_different_shapes_share_a_program() {
    let (a, b) = (array(DType::I32, &[3], 1..4), array(DType::I32, &[5], 1..6));
    let inputs = [Input::from(&a), (&b).into()];
    let results: Vec<Array> = compile(&"a*2, b + 1, sum(a), sum(b)".parse().unwrap(), &inputs, &Options::default())
        .unwrap()
        .map(&inputs)
        .unwrap();
    assert_eq!(results.iter().map(crate::shown).collect::<Vec<_>>(), ["i32 2 4 6", "i32 2 3 4 5 6", "i64 6", "i64 15"]);
}

#[test]
fn the_columns_of_one_table_can_all_be_inputs_and_outputs() {
    const COLUMNS: usize = 600;
    let before: Vec<i32> = (0..3 * COLUMNS as i32).collect();
    let mut table = before.clone();
    let cells = Cell::from_mut(&mut table[..]).as_slice_of_cells();
    let column = |offset| Layout { shape: vec![3], strides: vec![COLUMNS as isize], offset, span: 3 * COLUMNS };
    let inputs: Vec<_> = (0..COLUMNS).map(|offset| Input::from(column(offset).view(cells))).collect();
    let mut outputs: Vec<_> = (0..COLUMNS).map(|offset| column(offset).view_mut(cells)).collect();
    let mirrored = (1..=COLUMNS).rev().map(|number| format!("-_{number}")).collect::<Vec<_>>().join(", ");
    let kernel = compile(&mirrored.parse().unwrap(), &inputs, &Options::default()).unwrap();
    kernel.run(&inputs, &mut outputs).unwrap();
    outputs[7] = column(500).view_mut(cells);
    assert_eq!(kernel.run(&inputs, &mut outputs).unwrap_err().to_string(), "outputs 8 and 501 overlap");
    assert!(table.into_iter().eq(before.chunks(COLUMNS).flat_map(|row| row.iter().rev().map(|value| -value))));
}
