//! Missing values, and bools in bits.

use mapfuse::internal::{Knobs, Tally, with_knobs};
use mapfuse::{Array, DType, ErrorKind, Input, Kernel, Options, Scalar, View, ViewMut};
use rayon::prelude::*;

use crate::agreement::{all_ways_agree, assert_same, compile, random_array, tiny_knobs};
use crate::programs::{Programs, random_dtype};
use crate::random::Random;
use crate::{array, evaluate};

/// The flags from bit `offset` on, among other bits that are all `around`.
pub fn packed(flags: &[bool], offset: usize, around: bool) -> Vec<u8> {
    let flag = |bit: usize| bit.checked_sub(offset).and_then(|index| flags.get(index)).map_or(around, |&flag| flag);
    let byte = |byte: usize| (0..8).map(|bit| u8::from(flag(8 * byte + bit)) << bit).sum();
    (0..(offset + flags.len()).div_ceil(8)).map(byte).collect()
}

/// The elements, with `_` for one that is missing.
fn listed(result: &Array) -> String {
    let is_there = |index: usize| result.validity().is_none_or(|flags| flags[index]);
    let word = |(index, value): (usize, Scalar)| if is_there(index) { value.to_string() } else { "_".into() };
    result.scalars().enumerate().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_rule() {
    let (t, f) = (true, false);
    let columns = [
        ("p", array(DType::Bool, &[9], [t, t, t, f, f, f, t, f, t]), vec![t, t, t, t, t, t, f, f, f]),
        ("q", array(DType::Bool, &[9], [t, f, f, t, f, t, t, f, t]), vec![t, t, f, t, t, f, t, t, f]),
        ("n", array(DType::I32, &[4], [2, -99, 0, 1]), vec![t, f, t, t]),
        ("m", array(DType::I32, &[4], [7, 8, 1 << 30, 1 << 30]), vec![t, t, f, f]),
        ("x", array(DType::F64, &[3], [f64::NAN, 9.0, 1.0]), vec![t, f, t]),
        ("none", array(DType::U8, &[2], [1, 2]), vec![f, f]),
    ];
    let input = |index: usize| {
        let (name, values, flags) = &columns[index];
        Input::from(View::from(values).with_validity(flags.into()).unwrap()).named(name)
    };
    let inputs: Vec<_> = (0..columns.len()).map(input).collect();
    for (text, expected) in [
        ("u8(p & q)", "1 0 _ 0 0 0 _ 0 _"),
        ("u8(p or q)", "1 1 1 1 0 _ 1 _ _"),
        ("u8(~(p and q) | q)", "1 1 _ 1 1 1 1 1 _"),
        ("u8(p ^ q)", "0 1 _ 1 0 _ _ _ _"),
        ("n & m", "2 _ _ _"),
        ("where(n > 1, m, 5)", "7 _ 5 5"),
        ("where(n < 1, m, 5)", "5 _ _ 5"),
        ("select([n == 1, m > 0], [n, m], 0)", "7 _ _ 1"),
        ("coalesce(n, m)", "2 8 0 1"),
        ("coalesce(m, m*n, -1)", "7 8 -1 -1"),
        ("u8(isnull(x))", "0 1 0"),
        ("u8(isnull(3 + n*m))", "0 1 1 1"),
        ("[10, 20, 30][n]", "30 _ 10 20"),
        ("m[n]", "_ _ 7 8"),
        ("n[::-1]", "1 0 _ 2"),
        ("diff(n)", "_ _ 1"),
        ("u8(isin(n, [-99, 2]))", "1 _ 0 0"),
        ("n - min(n)", "2 _ 0 1"),
        ("sum(n)", "3"),
        ("i8(mean(n))", "1"),
        ("ptp(m)", "1"),
        ("argmin(n)", "2"),
        ("argmax(m)", "1"),
        ("argmax(u32(m[::-1])*0)", "2"),
        ("nanargmax(x)", "2"),
        ("i8(nansum(x))", "1"),
        ("sum(n, where=m > 0)", "2"),
        ("reduce(n, lambda a, b: a | b)", "3"),
        ("count_nonzero(n)", "2"),
        ("size(n)", "4"),
        ("sum(none)", "_"),
        ("max(none)", "_"),
        ("any(none)", "_"),
        ("nanargmin(f32(none))", "_"),
        ("reduce(none, lambda a, b: a | b)", "_"),
        ("sum(n, where=n > 5)", "_"),
        ("sum(none, initial=4)", "4"),
        ("count_nonzero(none)", "0"),
    ] {
        assert_eq!(listed(&evaluate(text, inputs.clone()).unwrap()), expected, "{text}");
        assert!(all_ways_agree(text, &inputs), "{text}");
    }
    assert!(evaluate("isin(n, m)", inputs).unwrap_err().to_string().contains("can't have missing values"));
}

#[test]
fn a_column_without_nulls_needs_no_flags() {
    let x = View::from(&[1_u8, 3]).nullable();
    for text in ["x + 1", "x - mean(x)", "max(x)", "x > 1 and x < 5", "coalesce(x, x)"] {
        assert_eq!(evaluate(text, [x.clone()]).unwrap().validity(), None, "{text}");
    }
    for text in ["min(x[2:])", "sum(x, where=x > 9)"] {
        assert_eq!(listed(&evaluate(text, [x.clone()]).unwrap()), "_", "{text}");
    }
    assert_eq!(listed(&evaluate("min(x)", [View::from(&[0_u8; 0]).nullable()]).unwrap()), "_");
}

/// Each program runs on bits against the reference evaluator, and again on a mask with other garbage under it.
#[test]
fn random_programs_ignore_what_lies_under_nulls() {
    let ran = (0..240_usize).into_par_iter().filter(|&seed| {
        let random = &mut Random::new(seed as u64);
        let programs = Programs { with_indexing: seed % 4 == 0, ..Programs::new(4, seed % 2 == 1) };
        let (text, shape) = (programs.text(random), random.pick(&[&[150][..], &[3, 70], &[9], &[40, 2]]));
        let (count, offset) = (shape.iter().product(), seed / 3 % 64);
        let column = |_| {
            let (dtype, odds) = (random_dtype(random), random.pick(&[1, 2, 3, 10, 10, 10]));
            let flags: Vec<_> = (0..count).map(|_| random.below(odds) > 0).collect();
            let [values, garbage] = [0; 2].map(|_| random_array(random, dtype, shape));
            let pairs = values.scalars().zip(garbage.scalars()).zip(&flags);
            let other = array(dtype, shape, pairs.map(|((value, garbage), &flag)| if flag { value } else { garbage }));
            (values, packed(&flags, offset, seed % 2 == 0), other, flags.iter().map(|flag| !flag).collect::<Vec<_>>())
        };
        let columns: Vec<_> = (0..4).map(column).collect();
        let (mut on_bits, mut on_masks) = (Vec::<Input<'_>>::new(), Vec::<Input<'_>>::new());
        for (values, bits, other, mask) in &columns {
            let bits = View::from_bits(bits, offset, count).unwrap().reshape(shape).unwrap();
            on_bits.push(View::from(values).with_validity(bits).unwrap().into());
            on_masks.push(View::from(other).with_mask(View::from(mask).reshape(shape).unwrap()).unwrap().into());
        }
        let runs = all_ways_agree(&text, &on_bits);
        if runs {
            let kernel = compile(&text.parse().unwrap(), &on_bits, &Options::default()).unwrap();
            assert_same(&kernel.map(&on_masks).unwrap(), &kernel.map(&on_bits).unwrap(), &text);
        }
        runs
    });
    assert!(ran.count() > 80);
}

#[test]
fn packed_results_leave_their_neighbours_alone() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    let random = &mut Random::new(4);
    let mut flags = |count| (0..count).map(|_| random.below(2) == 1).collect::<Vec<_>>();
    for (offset, count) in (0..20).flat_map(|offset| [0, 1, 7, 64, 333].map(|count| (offset, count))) {
        let (values, validity) = (flags(count), flags(count));
        let bytes = packed(&values, 19 - offset, true);
        let input = View::from_bits(&bytes, 19 - offset, count).unwrap().with_validity((&validity).into()).unwrap();
        let inputs = [input.into()];
        for (text, always) in [("not x", false), ("isnull(x)", true), ("not x[::-1][::-1]", false)] {
            let kernel = Kernel::cached(&text.parse().unwrap(), &inputs, &Options::default().threads(3)).unwrap();
            let around = offset % 2 == 0;
            let [mut bits, mut there] = [0; 2].map(|_| packed(&vec![around; count], offset, around));
            let [output, flags] =
                [&mut bits, &mut there].map(|bytes| ViewMut::from_bits(bytes, offset, count).unwrap());
            with_knobs(kernel, &TINY[0]).run(&inputs, &mut [output.with_validity(flags).unwrap()]).unwrap();
            let expected: Vec<_> = if always { &validity } else { &values }.iter().map(|flag| !flag).collect();
            assert_eq!(bits, packed(&expected, offset, around), "{text}");
            assert_eq!(there, packed(&if always { vec![true; count] } else { validity.clone() }, offset, around));
        }
    }
}

#[test]
fn a_fold_that_stops_early_writes_a_packed_result() {
    let x: Vec<i64> = (0..100_000).collect();
    for (text, expected) in [("any(x > 3)", true), ("all(x > 3)", false), ("any(x < 0)", false), ("all(x >= 0)", true)]
    {
        for around in [false, true] {
            let mut bits = packed(&[!expected], 5, around);
            mapfuse::map_into(&text.parse().unwrap(), [&x], ViewMut::from_bits(&mut bits, 5, 1).unwrap()).unwrap();
            assert_eq!(bits, packed(&[expected], 5, around), "{text}");
        }
    }
}

#[test]
fn garbage_under_a_null_meets_no_slower_tier() {
    let (flags, garbage): (Vec<_>, Vec<_>) = (0..4096).map(|k| (k % 2 == 0, [1.5, 1e300, 1.25, 1e-320][k % 4])).unzip();
    let slow_share = |text: &str, x: View<'_>| {
        let inputs = [x.into()];
        let kernel = Kernel::cached(&text.parse().unwrap(), &inputs, &Options::default()).unwrap();
        let mut results = kernel.map(&inputs).unwrap();
        let stages = kernel.profile(&inputs, &mut [(&mut results[0]).into()]).unwrap();
        stages.iter().map(|stage| stage.slow_share).sum::<f64>()
    };
    for text in ["log(x)", "sin(x)", "exp(x)", "x ** x", "fmod(x, 0.3)", "max(sqrt(9 - x))"] {
        assert_eq!(slow_share(text, View::from(&garbage).with_validity((&flags).into()).unwrap()), 0.0, "{text}");
        assert!(slow_share(text, View::from(&garbage)) > 0.0, "{text}");
    }
}

#[test]
fn flags_that_dont_fit_are_refused() {
    let x = || View::from(&[1_u8, 2]);
    let kind = |flags| x().with_validity(flags).unwrap_err().kind();
    assert_eq!([kind(x()), kind((&[true]).into())], [ErrorKind::Type, ErrorKind::Shape]);
    assert!(View::from_bits(&[0], 7, 2).is_err() && View::from_bits(&[0], usize::MAX, 2).is_err());

    let (holed, mut out) = (x().with_validity((&[true, false]).into()).unwrap(), [9_u8; 2]);
    let error = mapfuse::map_into(&"x + 1".parse().unwrap(), [holed], &mut out).unwrap_err();
    assert!(error.is_about_output() && error.to_string().contains("may be missing") && out == [9; 2]);
}
