//! NumPy's basic indexing: what a subscript says, and which elements that is once lengths and bounds are known.

use cranelift_entity::entity_impl;

use crate::error::{Result, error};
use crate::expr::Pick;
use crate::shape::{Axes, Dims};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SubscriptId(u32);
entity_impl!(SubscriptId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Bound {
    Literal(i128),
    /// A weak integer that arrives with each call, by its place in the graph's `bounds`.
    Weak(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subscript {
    /// The picks take each axis of the array, and hold no ellipsis.
    pub picks: Vec<Pick<Bound>>,
    /// Which of the axes that they leave comes first, second and so on. It is empty if they stay in order.
    pub order: Vec<usize>,
}

/// A subscript's elements in one call. Axes of the array are counted back from its last.
#[derive(Clone, Debug, Default)]
pub(crate) struct Window {
    /// Each axis of the array, and the first element's place along it.
    pub starts: Dims<(usize, usize)>,
    pub lengths: Dims,
    /// For each axis of the result, the array's axis and the step along it, unless it is new.
    pub steps: Dims<Option<(usize, isize)>>,
}

impl Subscript {
    /// Each pick, with the axis that it takes, counted back from the last.
    pub fn with_axes(&self) -> impl Iterator<Item = (Pick<Bound>, Option<usize>)> {
        let mut left = self.picks.iter().filter(|pick| pick.takes_axis()).count();
        self.picks.iter().map(move |&pick| {
            left -= usize::from(pick.takes_axis());
            (pick, pick.takes_axis().then_some(left))
        })
    }

    /// For each axis of the result, counted back from the last, the pick that makes it and the axis that it takes.
    pub fn sources(&self) -> Vec<(Pick<Bound>, Option<usize>)> {
        let left: Vec<_> = self.with_axes().filter(|(pick, _)| !matches!(pick, Pick::Index(_))).collect();
        self.reordered(&left).into_iter().rev().collect()
    }

    /// Something about each axis that the picks leave, in the result's order.
    fn reordered<T: Copy>(&self, left: &[T]) -> Dims<T> {
        if self.order.is_empty() { left.into() } else { self.order.iter().map(|&axis| left[axis]).collect() }
    }

    /// The axes of the result for which `holds` is true of the pick and the array's axis. No new axis is among them.
    pub fn axes_where(&self, holds: impl Fn(Pick<Bound>, usize) -> bool) -> Axes {
        let bits = self.sources().into_iter().map(|(pick, axis)| axis.is_some_and(|axis| holds(pick, axis)));
        Axes(bits.rev().fold(0, |axes, bit| axes << 1 | u32::from(bit)))
    }

    pub fn window(&self, shape: &[usize], mut value: impl FnMut(Bound) -> Result<i128>) -> Result<Window> {
        let mut window = Window::default();
        for (pick, back) in self.with_axes() {
            let Some(back) = back else {
                window.lengths.push(1);
                window.steps.push(None);
                continue;
            };
            let axis = shape.len() - 1 - back;
            let length = shape[axis];
            match pick.map(&mut value) {
                Pick::Index(index) => window.starts.push((back, position(index?, axis, length)?)),
                Pick::Slice([start, stop, step]) => {
                    let (first, count, step) =
                        sliced(start.transpose()?, stop.transpose()?, step.transpose()?, length)?;
                    window.starts.push((back, first));
                    window.lengths.push(count);
                    window.steps.push(Some((back, step)));
                }
                Pick::NewAxis | Pick::Ellipsis => unreachable!("{pick:?} takes no axis"),
            }
        }
        window.lengths = self.reordered(&window.lengths);
        window.steps = self.reordered(&window.steps);
        Ok(window)
    }
}

fn position(index: i128, axis: usize, length: usize) -> Result<usize> {
    let from_start = if index < 0 { index + length as i128 } else { index };
    let position = usize::try_from(from_start).ok().filter(|&position| position < length);
    position.ok_or_else(|| error!(Index, "index {index} is out of range for axis {axis}, whose length is {length}"))
}

/// The first element, the count and the step of a slice, by Python's rules.
fn sliced(start: Option<i128>, stop: Option<i128>, step: Option<i128>, length: usize) -> Result<(usize, usize, isize)> {
    let length = length as i128;
    let step = step.unwrap_or(1).clamp(i64::MIN.into(), i64::MAX.into());
    if step == 0 {
        return Err(error!(Value, "a slice's step can't be 0"));
    }
    // Going backward, -1 is the place before the first element.
    let (least, greatest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let held = |bound: i128| (if bound < 0 { bound + length } else { bound }).clamp(least, greatest);
    let (from, to) = if step > 0 { (least, greatest) } else { (greatest, least) };
    let start = start.map_or(from, held);
    let stop = stop.map_or(to, held);
    let span = ((stop - start) * step.signum()).max(0);
    Ok(match (span + step.abs() - 1) / step.abs() {
        0 => (0, 0, 1),
        1 => (start as usize, 1, 1),
        count => (start as usize, count as usize, step as isize),
    })
}
