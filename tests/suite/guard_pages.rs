//! Every operand lies against an unreadable page, so that one stray byte kills the test.

#![expect(unsafe_code, reason = "protects pages")]

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use mapfuse::internal::{Event, Knobs, Tally, with_knobs};
use mapfuse::{DType, ErrorKind, Input, Kernel, Scalar, View, ViewMut};
use memmap2::MmapMut;
use rayon::prelude::*;

use crate::agreement::{assert_same, compile, fused_ways, tiny_knobs, ways};
use crate::layouts::Layout;
use crate::programs::REALS;
use crate::random::Random;

/// A multiple of any page size.
const GUARD: usize = 64 << 10;
const ROOM: usize = 4 * GUARD;

struct Fenced(MmapMut);

impl Fenced {
    fn new() -> Self {
        let mut map = MmapMut::map_anon(GUARD + ROOM + GUARD).unwrap();
        map.fill(1);
        for start in [0, GUARD + ROOM] {
            // SAFETY: these are whole pages of the mapping, and `against` hands out none of them.
            assert_eq!(unsafe { libc::mprotect(map.as_mut_ptr().add(start).cast(), GUARD, libc::PROT_NONE) }, 0);
        }
        Self(map)
    }

    fn against(&mut self, at_end: bool, bytes: usize) -> &mut [u8] {
        &mut self.0[GUARD..GUARD + ROOM][if at_end { ROOM - bytes } else { 0 }..][..bytes]
    }
}

fn dense(shape: &[usize]) -> Layout {
    let strides = (0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<usize>() as isize).collect();
    Layout { shape: shape.into(), strides, offset: 0, span: shape.iter().product() }
}

#[test]
fn no_operand_is_touched_outside_its_elements() {
    static TALLY: Tally = Tally::new();
    static TINY: [Knobs; 2] = tiny_knobs(&TALLY);
    REALS.par_iter().for_each(|&dtype| {
        let ([mut a, mut b, mut out], mut random) = ([0; 3].map(|_| Fenced::new()), Random::new(9));
        let mut layouts: Vec<_> =
            (0..=260).chain(505..520).chain(1024..1060).map(|length| [dense(&[length]), dense(&[length])]).collect();
        for columns in (1..70).chain([255, 256, 257, 530]) {
            layouts.extend([&[columns][..], &[5, 1], &[]].map(|other| [dense(&[5, columns]), dense(other)]));
            layouts.push([0; 2].map(|_| Layout::random(&mut random, &[5, columns])));
        }
        for text in [
            "maximum(a, b)",
            "f64(a) + u8(b)",
            "a < b",
            "log(f32(a) - f32(b))",
            "max(a + b, axis=-1, initial=0)",
            "sum(a + b, axis=0)",
            "maximum.accumulate(a, axis=0) + cumsum(a + b, axis=-1)",
            "move_max(a, 3) + move_mean(a + b, 2, axis=0)",
            "roll(a, 1, axis=-1) + shift(a + b, -2, axis=0)",
        ] {
            let expr = text.parse().unwrap();
            let placings: Vec<_> = fused_ways().into_iter().flat_map(|way| [(way, false), (way, true)]).collect();
            for ([left, right], &(options, at_end)) in
                layouts.iter().flat_map(|pair| placings.iter().map(move |placing| (pair, placing)))
            {
                let inputs = [(&mut a, left), (&mut b, right)].map(|(memory, layout)| {
                    Input::from(
                        layout
                            .view(View::from_bytes(memory.against(at_end, layout.span * dtype.size()), dtype).unwrap()),
                    )
                });
                let kernel = compile(&expr, &inputs, &options).unwrap();
                let expected = kernel.map(&inputs).unwrap().remove(0);
                for layout in [dense(expected.shape()), Layout::random(&mut random, expected.shape())] {
                    let bytes = out.against(at_end, layout.span * expected.dtype().size());
                    let kernel = random.pick(&[None, Some(&TINY[0])]).into_iter().fold(kernel.clone(), with_knobs);
                    kernel
                        .run(&inputs, &mut [layout.view_mut(ViewMut::from_bytes(bytes, expected.dtype()).unwrap())])
                        .unwrap();
                    let written =
                        crate::evaluate("x", [layout.view(View::from_bytes(bytes, expected.dtype()).unwrap())])
                            .unwrap();
                    assert_same(&[written], std::slice::from_ref(&expected), &(text, dtype, left));
                }
            }
        }
    });
    assert!(TALLY.of(Event::Streamed) > 100);
}

#[test]
fn no_lookup_reads_outside_its_table() {
    let integers: Vec<_> = REALS.iter().filter(|dtype| dtype.to_string().starts_with(['i', 'u'])).collect();
    [DType::U8, DType::F16, DType::F32, DType::I64, DType::C128].par_iter().for_each(|&dtype| {
        let (mut memory, mut random) = (Fenced::new(), Random::new(3));
        // Each runs its loop on hostile indexes, even the one that is then refused. The quotient fills spare lanes.
        let texts = ["sum(t[i] != 0), max(i)", "take(t, i, mode='clip')", "take(t, ~i // i, mode='wrap')"];
        for (text, &&index_dtype) in texts.iter().flat_map(|text| integers.iter().map(move |dtype| (text, dtype))) {
            let specials = mapfuse::special_values(index_dtype);
            for (length, at_end) in
                [1, 3, 31, 255, 256, 257, 1001].into_iter().flat_map(|length| [(length, false), (length, true)])
            {
                let edges = [-1, 0, 1].map(|step| [length + step, -length - step].map(Scalar::from));
                let hostile = (0..101).map(|_| random.pick(&[&specials, edges.as_flattened()].concat()));
                let index = crate::array(index_dtype, &[101], hostile);
                let table = View::from_bytes(memory.against(at_end, length as usize * dtype.size()), dtype).unwrap();
                for options in &fused_ways() {
                    let inputs = [table.clone().into(), (&index).into()];
                    let outcome = Kernel::cached(&text.parse().unwrap(), &inputs, options).unwrap().map(&inputs);
                    assert!(
                        outcome.err().is_none_or(|error| error.kind() == ErrorKind::Index && text.starts_with("sum"))
                    );
                }
            }
        }
    });
}

#[test]
fn an_index_that_changes_during_a_run_reads_nothing_outside() {
    let (mut memory, is_done) = (Fenced::new(), AtomicBool::new(false));
    let table = View::from_bytes(memory.against(true, 4000), DType::F32).unwrap();
    let index: Vec<_> = (0..4096).map(|_| AtomicI64::new(0)).collect();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for hostile in
                [1000, -1001, 1 << 31, i64::MIN, 5000].into_iter().cycle().take_while(|_| !is_done.load(Relaxed))
            {
                index[4000].store(hostile, Relaxed);
                (0..50).for_each(|_| index[4000].store(0, Relaxed));
            }
        });
        // SAFETY: this breaks the promise that nothing writes an input, on purpose. Only generated code reads it.
        let view = unsafe { View::from_raw_parts(index.as_ptr().cast(), DType::I64, &[4096], &[8]) };
        let inputs = [table.into(), view.into()];
        let kernels: Vec<_> =
            ways().iter().map(|way| compile(&"t[i] + 1".parse().unwrap(), &inputs, way).unwrap()).collect();
        let outcomes: Vec<_> = kernels.iter().cycle().take(6000).map(|kernel| kernel.map(&inputs).err()).collect();
        is_done.store(true, Relaxed);
        assert!(outcomes.iter().flatten().all(|error| error.kind() == ErrorKind::Index));
    });
}

#[test]
fn no_filter_or_table_writes_outside_its_result() {
    [DType::U8, DType::F16, DType::F32, DType::I64, DType::C128].par_iter().for_each(|&dtype| {
        let ([mut values, mut out], mut random) = ([0; 2].map(|_| Fenced::new()), Random::new(5));
        for (length, odds) in (1..200).chain([1000]).flat_map(|length| [1, 2, 40].map(|odds| (length, odds))) {
            let keys: Vec<_> = (0..length).map(|_| random.below(odds) as i32).collect();
            for (text, at_end) in ["x[k == 0]", "sum(x, by=k)"].iter().flat_map(|text| [(text, false), (text, true)]) {
                let x = View::from_bytes(values.against(at_end, length * dtype.size()), dtype).unwrap();
                let inputs = [x.into(), (&keys).into()];
                let kernel = Kernel::cached(&text.parse().unwrap(), &inputs, &ways()[0]).unwrap();
                let expected = kernel.reference(&inputs).unwrap().remove(0);
                let bytes = out.against(at_end, expected.as_bytes().len());
                kernel.run(&inputs, &mut [ViewMut::from_bytes(bytes, expected.dtype()).unwrap()]).unwrap();
                assert_eq!(bytes, expected.as_bytes(), "{text} on {length} of {dtype}");
            }
        }
    });
}

#[test]
fn keys_and_masks_that_change_during_a_run_write_nothing_outside() {
    let (mut memory, is_done) = (Fenced::new(), AtomicBool::new(false));
    let keys: Vec<_> = (0..4096).map(|key| AtomicI64::new(key % 10)).collect();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for hostile in [10, -1, 1 << 32, 11, 5000].into_iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
                keys[4000].store(hostile, Relaxed);
                (0..50).for_each(|_| keys[4000].store(0, Relaxed));
            }
        });
        // SAFETY: this breaks the promise that nothing writes an input, on purpose. Only generated code reads it.
        let inputs = [unsafe { View::from_raw_parts(keys.as_ptr().cast(), DType::I64, &[4096], &[8]) }.into()];
        let mut outcomes = Vec::new();
        for (text, length) in [("bincount(k)", 10), ("sum(2*k, by=k, groups=10)", 10), ("(2*k)[k == 0]", 410)] {
            let kernel = compile(&text.parse().unwrap(), &inputs, &ways()[0]).unwrap();
            let mut out = [ViewMut::from_bytes(memory.against(true, 8 * length), DType::I64).unwrap()];
            outcomes.extend((0..2000).map(|_| kernel.run(&inputs, &mut out).err().map(|error| error.kind())));
        }
        is_done.store(true, Relaxed);
        let is_expected = |kind: &ErrorKind| matches!(kind, ErrorKind::Index | ErrorKind::Shape | ErrorKind::Limit);
        assert!(
            outcomes.contains(&None) && outcomes.iter().flatten().all(is_expected),
            "{:?}",
            outcomes.iter().flatten().find(|kind| !is_expected(kind))
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn no_page_is_writable_and_executable() {
    crate::evaluate("x * 17 + 4", [&[1.0, 2.0]]).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let anonymous_code = maps.lines().filter(|line| line.contains(" r-xp 00000000 00:00 0") && !line.contains('['));
    assert!(anonymous_code.count() > 0 && !maps.contains(" rwx"), "{maps}");
}

#[test]
fn no_byte_is_touched_beyond_packed_bits() {
    let [mut values, mut validity, mut result, mut present] = [0; 4].map(|_| Fenced::new());
    for text in ["not x", "x[::-1]", "x & all(x)", "x[u8(x)*0]"] {
        for (offset, count) in (0..8).flat_map(|offset| (2..140).chain([1023, 2050]).map(move |count| (offset, count)))
        {
            for at_end in [false, true] {
                let bytes = usize::div_ceil(offset + count, 8);
                let [x, flags] = [&mut values, &mut validity]
                    .map(|fenced| View::from_bits(fenced.against(at_end, bytes), offset, count).unwrap());
                let [out, there] = [&mut result, &mut present]
                    .map(|fenced| ViewMut::from_bits(fenced.against(at_end, bytes), offset, count).unwrap());
                let (x, out) = (x.with_validity(flags).unwrap(), out.with_validity(there).unwrap());
                mapfuse::map_into(&text.parse().unwrap(), [x], out).unwrap();
            }
        }
    }
}
