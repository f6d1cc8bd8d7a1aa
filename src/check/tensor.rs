//! The reference evaluator's arrays.

use crate::expr::{DType, Scalar};
use crate::graph::{Stretch, Window};
use crate::shape::{Axes, Dims};

/// An array in C order.
#[derive(Clone, Debug)]
pub(super) struct Tensor {
    pub dtype: DType,
    pub shape: Dims,
    pub values: Vec<Scalar>,
}

impl Tensor {
    pub fn scalar(value: Scalar) -> Self {
        Self { dtype: value.dtype(), shape: Dims::new(), values: vec![value] }
    }

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let count = shape.iter().product();
        let values = match self.values[..] {
            _ if self.shape[..] == *shape => self.values.clone(),
            [value] => vec![value; count],
            _ => (0..count).map(|index| self.values[source_index(&self.shape, shape, index)]).collect(),
        };
        Self { dtype: self.dtype, shape: shape.into(), values }
    }

    /// The elements that a window shows, in this `shape`.
    pub fn through(&self, window: &Window, shape: &[usize]) -> Vec<Scalar> {
        let element = |mut index: usize| {
            let mut places = vec![0; window.starts.len()];
            window.starts.iter().for_each(|&(back, start)| places[back] = start as isize);
            for (step, &length) in window.steps.iter().zip(shape).rev() {
                step.inspect(|&(back, step)| places[back] += step * (index % length) as isize);
                index /= length;
            }
            let along = self.shape.iter().zip(places[..self.shape.len()].iter().rev());
            self.values[along.fold(0, |source, (&length, &place)| source * length + place as usize % length)]
        };
        (0..shape.iter().product()).map(element).collect()
    }

    /// The elements at one place along an axis, which is counted back from the last, and stays with length 1.
    pub fn at(&self, back: usize, place: usize) -> Self {
        let Some(axis) = self.shape.len().checked_sub(back + 1).filter(|&axis| self.shape[axis] != 1) else {
            return self.clone();
        };
        let inner: usize = self.shape[axis + 1..].iter().product();
        let planes = self.values.chunks((self.shape[axis] * inner).max(1));
        let mut shape = self.shape.clone();
        shape[axis] = 1;
        Self {
            dtype: self.dtype,
            shape,
            values: planes.flat_map(|plane| &plane[place * inner..][..inner]).copied().collect(),
        }
    }

    /// The array of this `shape` that has these slices along an axis, which is counted back from the last.
    pub fn of_slices(dtype: DType, shape: &[usize], back: usize, slices: &[Self]) -> Self {
        let one = Axes(1 << back).fold(shape, true);
        let (inner, length): (usize, _) = (shape[shape.len() - back..].iter().product(), slices.len());
        let element = |index: usize| {
            let slice = &slices[index / inner % length];
            slice.values[source_index(&slice.shape, &one, index / inner / length * inner + index % inner)]
        };
        Self { dtype, shape: shape.into(), values: (0..shape.iter().product()).map(element).collect() }
    }

    /// The slices that a stretch takes along an axis, which is counted back from the last.
    pub fn stretch(&self, back: usize, stretch: Stretch) -> impl Iterator<Item = Self> {
        (0..stretch.length as isize)
            .map(move |step| self.at(back, stretch.first.wrapping_add_signed(step * stretch.step)))
    }
}

/// Where element `index` of `shape` lies in an array of the shape `small`, which broadcasts to it.
pub(super) fn source_index(small: &[usize], shape: &[usize], mut index: usize) -> usize {
    let (mut source, mut stride) = (0, 1);
    for (&own, &length) in small.iter().rev().zip(shape.iter().rev()) {
        source += index % length % own * stride;
        (index, stride) = (index / length, stride * own);
    }
    source
}
