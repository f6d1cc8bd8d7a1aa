//! Every operand lies against an unreadable page, so that one stray byte kills the test.

#![expect(unsafe_code, reason = "protects pages")]

use mapfuse::internal::{Event, Knobs, Tally, with_knobs};
use mapfuse::{DType, Input, View, ViewMut};
use memmap2::MmapMut;
use rayon::prelude::*;

use crate::agreement::{compile, tiny_knobs, ways};
use crate::layouts::Layout;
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
    DType::ALL.par_iter().for_each(|&dtype| {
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
        ] {
            let expr = text.parse().unwrap();
            for ([left, right], options, at_end) in layouts.iter().flat_map(|pair| {
                [(0, false), (0, true), (1, false), (1, true), (2, false), (2, true)]
                    .map(|(way, end)| (pair, ways()[way], end))
            }) {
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
                    assert!(
                        written.scalars().zip(expected.scalars()).all(|(a, b)| a.ulps_from(b) == 0),
                        "{text} on {dtype} {left:?}"
                    );
                }
            }
        }
    });
    assert!(TALLY.of(Event::Streamed) > 100);
}

#[cfg(target_os = "linux")]
#[test]
fn no_page_is_writable_and_executable() {
    crate::evaluate("x * 17 + 4", [&[1.0, 2.0]]).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let anonymous_code = maps.lines().filter(|line| line.contains(" r-xp 00000000 00:00 0") && !line.contains('['));
    assert!(anonymous_code.count() > 0 && !maps.contains(" rwx"), "{maps}");
}
