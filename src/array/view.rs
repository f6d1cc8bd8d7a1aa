//! Borrowed arrays. Every safe way to make one checks that it stays inside the memory it came from.

#![expect(unsafe_code, reason = "reads through a view, and takes hosts' pointers")]

use std::cell::Cell;
use std::marker::PhantomData;

use super::address::Address;
use super::bits::BitAddress;
use super::raw::{Encoding, Raw, dims};
use crate::error::{Result, counted, error};
use crate::expr::{DType, Element, Scalar};
use crate::shape::{Dims, Tuple, element_count};

/// An array to read, of any shape, strides, alignment and byte order.
///
/// ```
/// use mapfuse::View;
///
/// let pixels = [1_u8, 2, 3, 4, 5, 6];
/// let image = View::from(&pixels).reshape(&[2, 3])?;
/// let mirrored = View::from(&pixels).strided(2, &[2, 3], &[3, -1])?;
/// let sum = mapfuse::map(&"a + b".parse()?, [image, mirrored])?;
/// assert_eq!(sum.as_slice::<u8>()?, [4, 4, 4, 10, 10, 10]);
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct View<'a> {
    raw: Raw,
    pub(super) validity: Option<Box<Validity>>,
    memory: PhantomData<&'a [u8]>,
}

/// An array to write. Make it from `&[Cell<T>]` if it is to overlap an input.
#[derive(Debug)]
pub struct ViewMut<'a> {
    raw: Raw,
    pub(super) validity: Option<Box<Validity>>,
    memory: PhantomData<&'a mut [u8]>,
}

/// Where the first of a view's values lies, and the first of its flags if it has any.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// The byte that holds the first value, or the byte that `bit_offset` counts from.
    pub values: *mut u8,
    /// The byte that holds the first flag, or the byte that `bit_offset` counts from.
    pub flags: *mut u8,
    /// How many bits come before the first element, in whichever of the two is packed.
    pub bit_offset: usize,
}

/// Which of a view's elements are missing.
#[derive(Clone, Debug)]
pub(crate) enum Validity {
    /// None is, but the rule for missing values holds.
    Whole,
    /// An element is missing if its flag is false.
    Present(Raw),
    /// An element is missing if its flag is true.
    Masked(Raw),
}

impl Validity {
    #[inline]
    pub fn flags(&self) -> Option<&Raw> {
        if let Self::Present(flags) | Self::Masked(flags) = self { Some(flags) } else { None }
    }

    fn flags_mut(&mut self) -> Option<&mut Raw> {
        if let Self::Present(flags) | Self::Masked(flags) = self { Some(flags) } else { None }
    }
}

macro_rules! views {
    ($view:ident, $pointer:ty, $address:path, $($borrow:tt)+) => {
        impl<'a> $view<'a> {
            #[inline]
            pub(crate) fn of(raw: Raw) -> Self {
                Self { raw, validity: None, memory: PhantomData }
            }

            /// The same view, with no claim on its memory.
            pub(crate) fn detached(&self) -> $view<'static> {
                $view { raw: self.raw.clone(), validity: self.validity.clone(), memory: PhantomData }
            }

            /// Takes other addresses. Returns whether they differ from its own, or `None` if bits can't lie there.
            #[inline]
            pub(crate) fn move_to(&mut self, start: Start) -> Option<bool> {
                let has_moved = self.raw.move_to(start.values, start.bit_offset)?;
                match self.validity.as_deref_mut().and_then(Validity::flags_mut) {
                    Some(flags) => Some(flags.move_to(start.flags, start.bit_offset)? || has_moved),
                    None => Some(has_moved),
                }
            }

            /// The values, and then any flags, which keep their shape.
            fn arrays(&mut self) -> impl Iterator<Item = &mut Raw> {
                [&mut self.raw].into_iter().chain(self.validity.as_deref_mut().and_then(Validity::flags_mut))
            }

            #[inline]
            pub(crate) fn raw(&self) -> &Raw {
                &self.raw
            }

            #[inline]
            pub(super) fn into_raw(self) -> Raw {
                self.raw
            }

            /// A flat view of `bytes` as elements of `dtype`. They need no alignment.
            ///
            /// # Errors
            ///
            /// Fails if the bytes aren't a whole number of elements.
            pub fn from_bytes(bytes: $($borrow)+ [u8], dtype: DType) -> Result<Self> {
                if !bytes.len().is_multiple_of(dtype.size()) {
                    return Err(error!(Shape, "{} can't be a whole number of {dtype}", counted(bytes.len(), "byte")));
                }
                let count = bytes.len() / dtype.size();
                Ok(Self::of(Raw::dense($address(bytes) as *mut u8, dtype, &[count])))
            }

            /// A flat view of `length` bools that are packed as Arrow's are: eight to a byte, least significant first,
            /// from bit `offset` on. Writing to it leaves the other bits as they are.
            ///
            /// # Errors
            ///
            /// Fails if the bytes have too few bits.
            #[inline]
            pub fn from_bits(bytes: $($borrow)+ [u8], offset: usize, length: usize) -> Result<Self> {
                let count = bytes.len();
                packed($address(bytes) as *const u8, count, offset, length).map(Self::of)
            }

            /// A view of someone else's memory. `pointer` is the element whose indexes are all 0, and `strides` count
            /// bytes. Unless there is one for each axis, all are 0.
            ///
            /// # Safety
            ///
            /// For all of `'a`, each element must lie in one live allocation and be initialised. For a [`ViewMut`] it
            /// must be writable and needn't be initialised. While a kernel runs, nothing else may write it, or read
            /// it if it is an output. Views may overlap each other.
            #[inline]
            pub unsafe fn from_raw_parts(pointer: $pointer, dtype: DType, shape: &[usize], strides: &[isize]) -> Self {
                let strides = if strides.len() == shape.len() { dims(strides) } else { Dims::from_elem(0, shape.len()) };
                let address = Address::Byte(pointer as *mut u8);
                Self::of(Raw { address, dtype, encoding: Encoding::Plain, shape: dims(shape), strides })
            }

            /// As [`from_raw_parts`](Self::from_raw_parts), for bools that are packed [in bits](Self::from_bits). The
            /// element whose indexes are all 0 is `offset` bits after `pointer`, and `strides` count bits.
            ///
            /// # Errors
            ///
            /// Fails if the pointer's top three bits are in use.
            ///
            /// # Safety
            ///
            /// As for `from_raw_parts`, of each byte that holds an element. Those bytes must be initialised.
            #[inline]
            pub unsafe fn from_raw_bits(pointer: $pointer, offset: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
                let address = first_bit(pointer, offset)?;
                // SAFETY: the view is never used with this address.
                let mut view = unsafe { Self::from_raw_parts(pointer, DType::Bool, shape, strides) };
                view.raw.address = address;
                view.raw.encoding = Encoding::Bits;
                Ok(view)
            }

            /// The same elements in another shape, in C order.
            ///
            /// # Errors
            ///
            /// Fails if the view isn't contiguous, or has another number of elements.
            pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
                self.arrays().try_for_each(|raw| reshaped(raw, shape).map(|changed| *raw = changed))?;
                Ok(self)
            }

            /// Some of a contiguous view's elements, from element `offset` on. The strides count elements, and may be
            /// negative or 0.
            ///
            /// # Errors
            ///
            /// Fails if the view isn't contiguous, or an element would lie outside it.
            pub fn strided(mut self, offset: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
                self.arrays().try_for_each(|raw| strided(raw, offset, shape, strides).map(|part| *raw = part))?;
                Ok(self)
            }

            /// The view with its axes in reverse order.
            #[must_use]
            pub fn transposed(mut self) -> Self {
                for raw in self.arrays() {
                    raw.shape.reverse();
                    raw.strides.reverse();
                }
                self
            }

            /// The view with each element's bytes in the other order, or each part's of a complex one.
            #[must_use]
            #[inline]
            pub fn byte_swapped(mut self) -> Self {
                self.raw.encoding = match self.raw.encoding {
                    Encoding::Plain => Encoding::swapped(self.raw.dtype),
                    Encoding::Swapped | Encoding::SwappedParts => Encoding::Plain,
                    other => other,
                };
                self
            }

            /// The type of the elements.
            #[inline]
            pub fn dtype(&self) -> DType {
                self.raw.dtype
            }

            /// The length of each axis.
            #[inline]
            pub fn shape(&self) -> &[usize] {
                &self.raw.shape
            }
        }

        impl<'a, T: Element> From<$($borrow)+ [T]> for $view<'a> {
            #[inline]
            fn from(slice: $($borrow)+ [T]) -> Self {
                let count = slice.len();
                Self::of(Raw::dense($address(slice) as *mut u8, T::DTYPE, &[count]))
            }
        }

        impl<'a, T: Element, const N: usize> From<$($borrow)+ [T; N]> for $view<'a> {
            fn from(array: $($borrow)+ [T; N]) -> Self {
                Self::from(array as $($borrow)+ [T])
            }
        }

        impl<'a, T: Element> From<$($borrow)+ Vec<T>> for $view<'a> {
            #[inline]
            fn from(vector: $($borrow)+ Vec<T>) -> Self {
                Self::from(vector as $($borrow)+ [T])
            }
        }

        impl<'a, T: Element> From<&'a [Cell<T>]> for $view<'a> {
            #[inline]
            fn from(cells: &'a [Cell<T>]) -> Self {
                Self::of(Raw::dense(cells.as_ptr().cast_mut().cast::<u8>(), T::DTYPE, &[cells.len()]))
            }
        }
    };
}
views!(View, *const u8, std::ptr::from_ref, &'a);
views!(ViewMut, *mut u8, std::ptr::from_mut, &'a mut);

impl View<'_> {
    /// Some elements of a 1-d view.
    pub(crate) fn rows(mut self, rows: std::ops::Range<usize>) -> Self {
        self.arrays().for_each(|raw| *raw = raw.rows(rows.clone()));
        self
    }

    /// The elements in C order, read one by one, which is all that the reference evaluator trusts.
    pub(crate) fn scalars(&self) -> Vec<Scalar> {
        let Raw { address, dtype, encoding, shape, strides } = &self.raw;
        let element = |mut index: usize| {
            let (mut address, mut bytes) = (*address, [0; 16]);
            for (&length, &stride) in shape.iter().zip(strides).rev() {
                (address, index) = (address.offset((index % length) as isize * stride), index / length);
            }
            if *encoding == Encoding::Bits {
                // SAFETY: each index is below its axis's length, and a view's elements are valid to read.
                return Scalar::from(unsafe { address.read_bool() });
            }
            let bytes = &mut bytes[..dtype.size()];
            // SAFETY: each index is below its axis's length, and a view's elements are valid to read.
            unsafe { address.pointer().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
            if *encoding != Encoding::Plain {
                bytes.chunks_mut(dtype.part().size()).for_each(<[u8]>::reverse);
            }
            Scalar::from_bytes(*dtype, bytes)
        };
        (0..element_count(shape).unwrap_or(0)).map(element).collect()
    }
}

fn contiguous_count(raw: &Raw) -> Result<usize> {
    let is_contiguous = raw.shape.contains(&0) || raw.is_contiguous();
    element_count(&raw.shape)
        .filter(|_| is_contiguous)
        .ok_or_else(|| error!(Shape, "the view isn't contiguous in C order"))
}

#[inline]
fn packed(bytes: *const u8, count: usize, offset: usize, length: usize) -> Result<Raw> {
    if offset.checked_add(length).is_none_or(|end| end.div_ceil(8) > count) {
        return Err(error!(
            Shape,
            "{} can't hold {} from bit {offset} on",
            counted(count, "byte"),
            counted(length, "bit")
        ));
    }
    Ok(Raw { encoding: Encoding::Bits, ..Raw::dense(first_bit(bytes, offset)?, DType::Bool, &[length]) })
}

#[inline]
fn first_bit(bytes: *const u8, offset: usize) -> Result<Address> {
    let first = BitAddress::new(bytes, offset).map(Address::Bit);
    first.ok_or_else(|| error!(Unsupported, "packed bits lie at a tagged address"))
}

fn reshaped(raw: &Raw, shape: &[usize]) -> Result<Raw> {
    if element_count(shape) != Some(contiguous_count(raw)?) {
        return Err(error!(Shape, "shape {} can't be seen as {}", Tuple(&raw.shape), Tuple(shape)));
    }
    Ok(Raw { encoding: raw.encoding, ..Raw::dense(raw.address, raw.dtype, shape) })
}

fn strided(whole: &Raw, offset: usize, shape: &[usize], strides: &[isize]) -> Result<Raw> {
    let count = contiguous_count(whole)?;
    let size = whole.dtype.size();
    if shape.len() != strides.len() {
        return Err(error!(
            Shape,
            "shape {} needs {}, not {}",
            Tuple(shape),
            counted(shape.len(), "stride"),
            strides.len()
        ));
    }
    // A stride that saturates is out of bounds wherever it is used.
    let strides_in_bytes = strides.iter().map(|stride| stride.saturating_mul(size as isize)).collect();
    let address = whole.address.offset(offset.wrapping_mul(size) as isize);
    let part = Raw { address, shape: shape.into(), strides: strides_in_bytes, ..whole.clone() };
    let start = offset as i128 * size as i128;
    if part.reach().is_some_and(|(low, high)| low < -start || high > (count * size) as i128 - start) {
        return Err(error!(
            Shape,
            "shape {} with strides {strides:?} from {offset} leaves the {count} elements",
            Tuple(shape)
        ));
    }
    Ok(part)
}

impl View<'_> {
    /// A view in C order without any memory, for working out what a call would do. It must never be read.
    pub(crate) fn of_layout(dtype: DType, shape: &[usize]) -> Self {
        Self::of(Raw::dense(Address::NOWHERE, dtype, shape))
    }
}
