//! Whether strided arrays share memory. Where that is too hard to tell, they are taken to.

use smallvec::SmallVec;

use super::raw::Raw;

/// How many combinations of indexes are tried before giving up.
const PATIENCE: usize = 10_000;

/// A positive stride, and the most times that it can be taken.
type Term = (i128, i128);

fn terms(raw: &Raw) -> impl Iterator<Item = Term> {
    let axes = raw.shape.iter().zip(&raw.strides).filter(|&(&length, &stride)| length > 1 && stride != 0);
    axes.map(|(&length, &stride)| ((stride as i128).abs(), length as i128 - 1))
}

/// Whether two elements share a byte, other than along an axis of stride 0.
pub(super) fn overlaps_itself(raw: &Raw) -> bool {
    let mut terms: SmallVec<[_; 4]> = terms(raw).filter(|_| !raw.shape.contains(&0)).collect();
    terms.sort_unstable();
    let nested = terms
        .iter()
        .try_fold(raw.dtype.size() as i128, |span, &(stride, most)| (stride >= span).then(|| span + stride * most));
    nested.is_none()
}

/// Counting up from the first byte of `a` and down from the last of `b` meets exactly if some byte is in both.
pub(super) fn overlap(a: &Raw, b: &Raw) -> bool {
    let bounds = |raw: &Raw| {
        raw.reach().map(|(low, high)| (raw.pointer.addr() as i128 + low, raw.pointer.addr() as i128 + high))
    };
    let (Some((a_start, a_end)), Some((b_start, b_end))) = (bounds(a), bounds(b)) else { return false };
    if a_start >= b_end || b_start >= a_end {
        return false;
    }
    let mut terms: SmallVec<[_; 8]> = terms(a).chain(terms(b)).collect();
    terms.push((1, (a.dtype.size() + b.dtype.size()) as i128 - 2));
    terms.sort_unstable_by(|left, right| right.cmp(left));
    terms.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
    can_sum_to(&terms, b_end - 1 - a_start, &mut PATIENCE.clone())
}

/// Tries each count of the largest stride that leaves a remainder which the others can reach.
fn can_sum_to(terms: &[Term], target: i128, patience: &mut usize) -> bool {
    let Some((&(stride, most), rest)) = terms.split_first() else { return target == 0 };
    let reach: i128 = rest.iter().map(|(stride, most)| stride * most).sum();
    (((target - reach).max(0) + stride - 1) / stride..=most.min(target / stride)).any(|count| {
        *patience = patience.saturating_sub(1);
        *patience == 0 || can_sum_to(rest, target - count * stride, patience)
    })
}

/// Whether each element of `output` lies exactly on the element of `input` that it is computed from.
pub(super) fn coincide(input: &Raw, output: &Raw) -> bool {
    let rank = input.shape.len().max(output.shape.len());
    input.pointer == output.pointer
        && input.dtype.size() == output.dtype.size()
        && (0..rank).all(|back| input.stride(back) == output.stride(back))
}
