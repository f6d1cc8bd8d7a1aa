//! Which pairs among many arrays might share memory, without looking at every pair.
//!
//! Sorted by their first address, arrays fall into *clusters* whose address ranges chain together, and only pairs
//! within a cluster can meet. That isn't enough for the columns of a table, which all span the same addresses. But they
//! repeat with the table's row stride, so a crowded cluster is sorted again by where each array lies within that period.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Encoding, Raw};
use crate::error::Result;

/// Up to this many arrays, trying every pair is quicker than sorting.
const FEW: usize = 8;

#[derive(Clone)]
struct Span<'a> {
    bytes: Range<usize>,
    index: usize,
    raw: &'a Raw,
}

/// Calls `visit` for each pair that might meet, with the lesser index first, unless neither is below `written`.
/// The arrays must come in the order of their indexes.
#[inline]
pub(crate) fn for_each_suspect<'a>(
    mut arrays: impl Iterator<Item = (usize, &'a Raw)> + Clone,
    written: usize,
    mut visit: impl FnMut(usize, usize) -> Result<()>,
) -> Result<()> {
    if arrays.size_hint().1.is_none_or(|most| most > FEW) {
        let span = |(index, raw): (usize, &'a Raw)| Some(Span { bytes: raw.addresses()?, index, raw });
        return in_clusters(&mut arrays.filter_map(span).collect::<SmallVec<[_; 96]>>(), written, &mut visit);
    }
    while let Some((index, raw)) = arrays.next().filter(|&(index, _)| index < written) {
        let Some(own) = raw.addresses() else { continue };
        for (other, raw) in arrays.clone() {
            if raw.addresses().is_some_and(|bytes| own.start < bytes.end && bytes.start < own.end) {
                visit(index, other)?;
            }
        }
    }
    Ok(())
}

fn in_clusters(
    mut spans: &mut [Span<'_>],
    written: usize,
    visit: &mut dyn FnMut(usize, usize) -> Result<()>,
) -> Result<()> {
    spans.sort_unstable_by_key(|span| span.bytes.start);
    while let Some(first) = spans.first() {
        let (mut length, mut end) = (1, first.bytes.end);
        while let Some(next) = spans.get(length).filter(|next| next.bytes.start < end) {
            (length, end) = (length + 1, end.max(next.bytes.end));
        }
        let cluster;
        (cluster, spans) = spans.split_at_mut(length);
        if cluster.iter().all(|span| span.index >= written) {
            continue;
        }
        if cluster.len() > FEW && cluster.iter().all(|span| span.raw.encoding != Encoding::Bits) {
            reduce_to_one_period(cluster);
        }
        for (position, a) in cluster.iter().enumerate() {
            for b in cluster[position + 1..].iter().take_while(|b| b.bytes.start < a.bytes.end) {
                if a.index.min(b.index) < written {
                    visit(a.index.min(b.index), a.index.max(b.index))?;
                }
            }
        }
    }
    Ok(())
}

/// Replaces addresses by their remainders, and sorts by those. Arrays that share a byte share a remainder too.
fn reduce_to_one_period(cluster: &mut [Span<'_>]) {
    fn axes(raw: &Raw) -> impl Iterator<Item = (usize, usize)> {
        let all = raw.shape.iter().zip(&raw.strides);
        all.filter(|&(&length, _)| length > 1).map(|(&length, stride)| (length, stride.unsigned_abs()))
    }
    let outermost = cluster.iter().filter_map(|span| axes(span.raw).map(|(_, stride)| stride).max());
    let period = outermost.fold(0, greatest_common_divisor);
    let origin = cluster[0].bytes.start;
    let reduced = |span: &Span<'_>| {
        let within = axes(span.raw).filter(|(_, stride)| !stride.is_multiple_of(period));
        let width = within.map(|(length, stride)| (length - 1) * stride).sum::<usize>() + span.raw.dtype.size();
        let start = (span.bytes.start - origin) % period;
        if start + width <= period { start..start + width } else { 0..period }
    };
    // Slices that each overlap their neighbours gain nothing: the period is one element, and they would all meet.
    if period > 0 && cluster.iter().any(|span| reduced(span).len() < period) {
        cluster.iter_mut().for_each(|span| span.bytes = reduced(span));
        cluster.sort_unstable_by_key(|span| span.bytes.start);
    }
}

fn greatest_common_divisor(mut a: usize, mut b: usize) -> usize {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::array::overlap;
    use crate::expr::DType;

    fn raw(address: usize, shape: &[usize], strides: &[isize]) -> Raw {
        Raw {
            strides: strides.into(),
            ..Raw::dense(std::ptr::without_provenance_mut::<u8>(address), DType::U16, shape)
        }
    }

    fn suspects(arrays: &[Raw], written: usize) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        let note = |a, b| {
            pairs.push((a, b));
            Ok(())
        };
        for_each_suspect(arrays.iter().enumerate(), written, note).unwrap();
        pairs
    }

    #[test]
    fn the_columns_of_a_table_are_told_apart() {
        let column = |index: usize| raw(4096 + 2 * (index % 1000), &[50], &[2000]);
        let arrays: Vec<_> = (0..2000).map(column).collect();
        assert_eq!(suspects(&arrays, 1000), (0..1000).map(|index| (index, index + 1000)).collect::<Vec<_>>());
    }

    fn bytes(raw: &Raw) -> Vec<isize> {
        let offsets = |axis: usize| (0..raw.shape[axis] as isize).map(move |index| index * raw.strides[axis]);
        let elements = offsets(0).flat_map(|row| offsets(1).map(move |column| row + column));
        elements.flat_map(|offset| [0, 1].map(|byte| raw.address.pointer().addr() as isize + offset + byte)).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn every_pair_that_shares_a_byte_is_found(
            layouts in prop::collection::vec((4096..4400_usize, 0..5_usize, 1..4_usize, -2..3_isize, -3..4_isize), 1..30),
        ) {
            let array = |&(address, rows, columns, down, across)| raw(address, &[rows, columns], &[60 * down, 2 * across]);
            let arrays: Vec<_> = layouts.iter().map(array).collect();
            let written = arrays.len().div_ceil(2);
            let found = suspects(&arrays, written);
            for (a, b) in (0..written).flat_map(|a| (a + 1..arrays.len()).map(move |b| (a, b))) {
                let shares = bytes(&arrays[a]).iter().any(|byte| bytes(&arrays[b]).contains(byte));
                prop_assert_eq!(found.contains(&(a, b)) && overlap(&arrays[a], &arrays[b]), shares);
            }
        }
    }
}
