//! C's arrays as views.

use std::ffi::{c_char, c_void};

use mapfuse::{DType, Input, View, ViewMut};

use crate::dtypes::{MapfuseDType, dtype_of};
use crate::errors::{MapfuseError, Outcome};
use crate::pointers::{is_null, items, text};

/// The most axes that an array may have.
pub const MAPFUSE_MAX_RANK: usize = 32;

/// A flag: the input is a plain number, which takes the dtype of what it meets, as a literal does. It must have no axes,
/// and be MAPFUSE_BOOL, MAPFUSE_I64, MAPFUSE_F64 or MAPFUSE_C128.
pub const MAPFUSE_WEAK: u32 = 1;
/// A flag: the input follows the rule for missing values, even if it has no `validity`.
pub const MAPFUSE_NULLABLE: u32 = 2;
/// A flag: `validity` has a byte for each element, and not a bit.
pub const MAPFUSE_VALIDITY_BYTES: u32 = 4;
/// A flag: `data` holds bools in bits, laid out as `validity` is. `strides` must be NULL.
pub const MAPFUSE_PACKED: u32 = 8;

/// An input or an output. It only describes memory, which stays the caller's and needs no alignment.
#[repr(C)]
pub struct MapfuseArray {
    /// `sizeof(MapfuseArray)`
    pub size: usize,
    /// An input's name in UTF-8, or NULL to take the next name that no other input has. An output's is ignored.
    pub name: *const c_char,
    /// The type of the elements.
    pub dtype: MapfuseDType,
    /// Some of the flags above, joined with `|`.
    pub flags: u32,
    /// The element whose indexes are all 0. An input's is never written. It may be NULL if there is no element.
    pub data: *mut c_void,
    /// How many axes there are. With 0 it is a single value.
    pub rank: usize,
    /// The length of each axis. It may be NULL if there is none.
    pub shape: *const usize,
    /// The bytes from one element to the next along each axis, which may be negative or 0. NULL is C order without gaps.
    pub strides: *const isize,
    /// NULL, or a bit for each element in C order, least significant first, which is 0 if it is missing. That is Arrow's
    /// bitmap. An output that may be missing needs one, which may not share a byte with any other array's.
    pub validity: *mut u8,
    /// How many bits come before the first element's, in a bitmap and in packed data.
    pub bit_offset: usize,
}

/// An array whose description has been checked.
struct Checked<'a> {
    dtype: DType,
    shape: &'a [usize],
    strides: Vec<isize>,
    count: usize,
    /// The bytes of a bitmap.
    bitmap: usize,
}

/// `None` if the array would be larger than any memory.
fn c_strides(shape: &[usize], size: usize) -> Option<Vec<isize>> {
    let (mut strides, mut stride) = (vec![0; shape.len()], size as isize);
    for (own, &length) in strides.iter_mut().zip(shape).rev() {
        *own = stride;
        stride = stride.checked_mul(length.max(1).try_into().ok()?)?;
    }
    Some(strides)
}

/// The views of both kinds are made by the same steps.
macro_rules! view {
    ($array:ident, $checked:ident, $view:ident, $slice:path) => {{
        let Checked { dtype, shape, count, bitmap, .. } = $checked;
        let bits = |start: *mut u8| {
            let start: *mut u8 = if count == 0 { std::ptr::dangling_mut() } else { start };
            $view::from_bits($slice(start, bitmap), if count == 0 { 0 } else { $array.bit_offset }, count)?
                .reshape(shape)
        };
        let values = match $array.has(MAPFUSE_PACKED) {
            true => bits($array.data.cast())?,
            false => $view::from_raw_parts($array.data.cast::<u8>(), dtype, shape, &$checked.strides),
        };
        match ($array.validity.is_null(), $array.has(MAPFUSE_VALIDITY_BYTES)) {
            (true, _) => values,
            (false, false) => values.with_validity(bits($array.validity)?)?,
            (false, true) => {
                let flags = $view::from_raw_parts($array.validity, DType::Bool, &[count], &[1]);
                values.with_validity(flags.reshape(shape)?)?
            }
        }
    }};
}

impl MapfuseArray {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// # Safety
    ///
    /// Its shape and strides must be as its fields say.
    unsafe fn checked(&self, is_touched: bool) -> Outcome<Checked<'_>> {
        let refusal = |cause: &str| Err(MapfuseError::argument(cause));
        let dtype = dtype_of(self.dtype)?;
        if self.flags & !(MAPFUSE_WEAK | MAPFUSE_NULLABLE | MAPFUSE_VALIDITY_BYTES | MAPFUSE_PACKED) != 0 {
            return refusal("an array has an unknown flag");
        }
        if self.rank > MAPFUSE_MAX_RANK {
            return refusal("an array has more than MAPFUSE_MAX_RANK axes");
        }
        if self.has(MAPFUSE_PACKED) && (dtype != DType::Bool || !self.strides.is_null()) {
            return refusal("a packed array must hold bools, and have no strides");
        }
        // SAFETY: the caller vouches for both lists.
        let (shape, given) =
            unsafe { (items(self.shape, self.rank, "shape")?, items(self.strides, self.rank, "").ok()) };
        let (Some(dense), Ok(_)) = (c_strides(shape, dtype.size()), isize::try_from(self.bit_offset)) else {
            return refusal("an array is larger than any memory");
        };
        let count: usize = shape.iter().product();
        if is_touched && count > 0 && self.data.is_null() {
            return Err(is_null("data"));
        }
        let bitmap = if count == 0 { 0 } else { (self.bit_offset + count).div_ceil(8) };
        Ok(Checked { dtype, shape, strides: given.map_or(dense, <[isize]>::to_vec), count, bitmap })
    }

    /// Unless it `is_read`, only a weak one needs its `data`.
    ///
    /// # Safety
    ///
    /// All that it points at must be as its fields say, for as long as it is borrowed.
    pub(crate) unsafe fn input(&self, is_read: bool) -> Outcome<Input<'_>> {
        // SAFETY: the caller vouches for the memory. Packed data is sliced only if it isn't null.
        unsafe {
            let checked = self.checked(is_read || self.has(MAPFUSE_WEAK | MAPFUSE_PACKED))?;
            let input = if self.has(MAPFUSE_WEAK) {
                self.weak(checked.dtype)?
            } else {
                let view = view!(self, checked, View, std::slice::from_raw_parts);
                if self.has(MAPFUSE_NULLABLE) { view.nullable().into() } else { view.into() }
            };
            Ok(match text(self.name, "name")? {
                Some(name) => input.named(name),
                None => input,
            })
        }
    }

    /// # Safety
    ///
    /// As for [`input`](Self::input), and the elements must be writable. Its bitmaps may overlap no other.
    pub(crate) unsafe fn output(&self) -> Outcome<ViewMut<'_>> {
        if self.has(MAPFUSE_WEAK) {
            return Err(MapfuseError::argument("an output can't be weak"));
        }
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let checked = self.checked(true)?;
            Ok(view!(self, checked, ViewMut, std::slice::from_raw_parts_mut))
        }
    }

    /// # Safety
    ///
    /// If it has no axes, `data` must point at one element.
    unsafe fn weak(&self, dtype: DType) -> Outcome<Input<'static>> {
        let is_single = self.rank == 0 && self.flags == MAPFUSE_WEAK && self.validity.is_null();
        // SAFETY: each read has the dtype's size.
        unsafe {
            Ok(match dtype {
                DType::Bool if is_single => (self.data.cast::<u8>().read() != 0).into(),
                DType::I64 if is_single => self.data.cast::<i64>().read_unaligned().into(),
                DType::F64 if is_single => self.data.cast::<f64>().read_unaligned().into(),
                DType::C128 if is_single => {
                    let [re, im] = self.data.cast::<[f64; 2]>().read_unaligned();
                    Input::complex(re, im)
                }
                _ => {
                    return Err(MapfuseError::argument(
                        "a weak input must be one bool, i64, f64 or c128, and never missing",
                    ));
                }
            })
        }
    }
}
