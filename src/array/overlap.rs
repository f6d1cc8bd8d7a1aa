//! Whether strided arrays share memory. Where that is too hard to tell, they are taken to.
//!
//! Every byte of an array lies at its lowest address plus a sum of *terms*: each stride taken some number of times,
//! and a few single bytes within the element. Counted down from its highest address, the same sums reach the same
//! bytes. So `a` and `b` share a byte exactly if some sum of `a`'s terms and some sum of `b`'s together cover the
//! distance from the lowest byte of `a` to the highest of `b`:
//!
//! ```text
//! a:  lowest ──── a's terms ───►│
//! b:                            │◄──── b's terms ──── highest
//! ```
//!
//! That is a linear equation in bounded whole numbers, and hard in general. But in real arrays each stride is about as
//! large as all smaller ones can reach, so a search from the largest stride down has one or two counts to try at each.

use smallvec::SmallVec;

use super::raw::{Encoding, Raw};

/// How many combinations of indexes are tried before giving up.
const PATIENCE: usize = 10_000;

/// A positive stride, and the most times that it can be taken.
type Term = (i128, i128);

fn terms(raw: &Raw) -> impl Iterator<Item = Term> {
    let axes = raw.shape.iter().zip(&raw.strides).filter(|&(&length, &stride)| length > 1 && stride != 0);
    axes.map(|(&length, &stride)| ((stride as i128).abs(), length as i128 - 1))
}

/// Whether two elements share a byte, other than along an axis of stride 0.
pub(crate) fn overlaps_itself(raw: &Raw) -> bool {
    if raw.shape.contains(&0) {
        return false;
    }
    // Each stride must step over all that the smaller ones reach.
    let mut terms: SmallVec<[_; 4]> = terms(raw).collect();
    terms.sort_unstable();
    let nested = terms
        .iter()
        .try_fold(raw.dtype.size() as i128, |span, &(stride, most)| (stride >= span).then(|| span + stride * most));
    nested.is_none()
}

/// Whether some byte is in both.
pub(crate) fn overlap(a: &Raw, b: &Raw) -> bool {
    let (Some(a_bytes), Some(b_bytes)) = (a.addresses(), b.addresses()) else { return false };
    if a_bytes.start >= b_bytes.end || b_bytes.start >= a_bytes.end {
        return false;
    }
    if [a.encoding, b.encoding].contains(&Encoding::Bits) {
        return true;
    }
    let mut terms: SmallVec<[_; 8]> = terms(a).chain(terms(b)).collect();
    terms.push((1, (a.dtype.size() + b.dtype.size()) as i128 - 2));
    // Largest first, and equal strides as one term.
    terms.sort_unstable_by(|left, right| right.cmp(left));
    terms.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
    can_sum_to(&terms, (b_bytes.end - 1 - a_bytes.start) as i128, &mut PATIENCE.clone())
}

/// Tries each count of the largest stride that leaves a remainder which the others can reach.
fn can_sum_to(terms: &[Term], target: i128, patience: &mut usize) -> bool {
    let Some((&(stride, most), rest)) = terms.split_first() else { return target == 0 };
    let reach: i128 = rest.iter().map(|(stride, most)| stride * most).sum();
    let fewest = ((target - reach).max(0) + stride - 1) / stride;
    (fewest..=most.min(target / stride)).any(|count| {
        *patience = patience.saturating_sub(1);
        *patience == 0 || can_sum_to(rest, target - count * stride, patience)
    })
}

/// Whether each element of `output` lies exactly on the element of `input` that it is computed from.
pub(crate) fn coincide(input: &Raw, output: &Raw) -> bool {
    let rank = input.shape.len().max(output.shape.len());
    // A thread would read a byte of bits while another writes its neighbours.
    ![input.encoding, output.encoding].contains(&Encoding::Bits)
        && input.address == output.address
        && input.dtype.size() == output.dtype.size()
        && (0..rank).all(|back| input.stride(back) == output.stride(back))
}
