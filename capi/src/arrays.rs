//! C's arrays as views.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use mapfuse::{DType, Input, View, ViewMut};
use smallvec::SmallVec;

use crate::dtypes::{MapfuseDType, dtype_of};
use crate::errors::{MapfuseError, Outcome};
use crate::pointers::{Growing, Structs, is_null, items, text};

/// The most axes that an array may have.
pub const MAPFUSE_MAX_RANK: usize = 32;

/// An array's flag: the input is a plain number, which takes the dtype of what it meets, as a literal does. It must have
/// no axes, and be MAPFUSE_BOOL, MAPFUSE_I64, MAPFUSE_F64 or MAPFUSE_C128.
pub const MAPFUSE_WEAK: u32 = 1;
/// An array's flag: the input follows the rule for missing values, even if it has no `validity`.
pub const MAPFUSE_NULLABLE: u32 = 2;
/// An array's flag: `validity` has a byte for each element, and not a bit.
pub const MAPFUSE_VALIDITY_BYTES: u32 = 4;
/// An array's flag: `data` holds bools in bits, as a bitmap does, and `strides` count bits.
pub const MAPFUSE_PACKED: u32 = 8;
/// An array's flag: in a program for tiles, every tile gets all of this input, as is usual for a table.
pub const MAPFUSE_WHOLE: u32 = 16;

const ARRAY_FLAGS: u32 = MAPFUSE_WEAK | MAPFUSE_NULLABLE | MAPFUSE_VALIDITY_BYTES | MAPFUSE_PACKED | MAPFUSE_WHOLE;

/// An input or an output. It only describes memory, which stays the caller's and needs no alignment.
#[repr(C)]
pub struct MapfuseArray {
    /// `sizeof(MapfuseArray)`
    pub size: usize,
    /// An input's name in UTF-8, or NULL to take the next name that no other input has. An output's is ignored.
    pub name: *const c_char,
    /// The type of the elements.
    pub dtype: MapfuseDType,
    /// Any of MAPFUSE_WEAK, MAPFUSE_NULLABLE, MAPFUSE_VALIDITY_BYTES, MAPFUSE_PACKED and MAPFUSE_WHOLE, joined with `|`.
    pub flags: u32,
    /// The element whose indexes are all 0. An input's is never written. It may be NULL if there is no element.
    pub data: *mut c_void,
    /// How many axes there are. With 0 it is a single value.
    pub rank: usize,
    /// The length of each axis. It may be NULL if there is none.
    pub shape: *const usize,
    /// The bytes from one element to the next along each axis, which may be negative or 0. NULL is C order without gaps.
    pub strides: *const isize,
    /// NULL, or a bit for each element, least significant first, which is 0 if it is missing. That is Arrow's bitmap.
    /// An output that may be missing needs one. The bits around an output's own stay as they are.
    pub validity: *mut u8,
    /// How many bits come before the first element's, in a bitmap and in packed data.
    pub bit_offset: usize,
    /// As `strides`, for `validity`. They count bits, or bytes with MAPFUSE_VALIDITY_BYTES.
    pub validity_strides: *const isize,
}

// SAFETY: it has only integers and raw pointers.
unsafe impl Growing for MapfuseArray {
    const FIRST_SIZE: usize = offset_of!(Self, validity_strides);
}

/// So many arguments need no allocation.
pub(crate) type Few<T> = SmallVec<[T; 8]>;

type Strides = SmallVec<[isize; 4]>;

/// An array whose description has been checked.
struct Checked<'a> {
    dtype: DType,
    shape: &'a [usize],
    strides: Strides,
    validity_strides: Strides,
}

/// The `given` strides, or else those of C order for elements of this size.
///
/// # Safety
///
/// Unless they are null, there must be one for each axis.
unsafe fn strides_or_c_order(given: *const isize, shape: &[usize], size: usize) -> Outcome<Strides> {
    let mut strides = Strides::from_elem(0, shape.len());
    let mut stride = size as isize;
    for (own, &length) in strides.iter_mut().zip(shape).rev() {
        *own = stride;
        let next = isize::try_from(length.max(1)).ok().and_then(|length| stride.checked_mul(length));
        stride = next.ok_or_else(|| MapfuseError::argument("it is larger than any memory"))?;
    }
    if !given.is_null() {
        // SAFETY: the caller vouches for the strides.
        strides.copy_from_slice(unsafe { items(given, shape.len(), "strides")? });
    }
    Ok(strides)
}

/// The views of both kinds are made by the same steps.
macro_rules! view {
    ($array:ident, $checked:ident, $view:ident) => {{
        let Checked { dtype, shape, strides, validity_strides } = &$checked;
        let elements = |first: *mut u8, dtype: DType, strides: &[isize], are_bits: bool| match are_bits {
            true => $view::from_raw_bits(first, $array.bit_offset, shape, strides),
            false => Ok($view::from_raw_parts(first, dtype, shape, strides)),
        };
        let values = elements($array.data.cast(), *dtype, strides, $array.has(MAPFUSE_PACKED))?;
        if $array.validity.is_null() {
            values
        } else {
            let are_bits = !$array.has(MAPFUSE_VALIDITY_BYTES);
            values.with_validity(elements($array.validity, DType::Bool, validity_strides, are_bits)?)?
        }
    }};
}

impl MapfuseArray {
    pub(crate) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// # Safety
    ///
    /// Its shape and strides must be as its fields say, for all of `'a`.
    unsafe fn checked<'a>(&self, is_touched: bool) -> Outcome<Checked<'a>> {
        let refusal = |cause: &str| Err(MapfuseError::argument(cause));
        let dtype = dtype_of(self.dtype)?;
        if self.has(!ARRAY_FLAGS) {
            return refusal("`flags` has an unknown flag");
        }
        if self.rank > MAPFUSE_MAX_RANK {
            return refusal("`rank` is more than MAPFUSE_MAX_RANK");
        }
        if self.has(MAPFUSE_PACKED) && dtype != DType::Bool {
            return refusal("only bools can be packed");
        }
        if isize::try_from(self.bit_offset).is_err() {
            return refusal("`bit_offset` is larger than any memory");
        }
        // SAFETY: the caller vouches for the lists.
        unsafe {
            let shape = items(self.shape, self.rank, "shape")?;
            let strides = strides_or_c_order(self.strides, shape, dtype.size())?;
            let validity_strides = match self.validity.is_null() {
                true => Strides::new(),
                false => strides_or_c_order(self.validity_strides, shape, 1)?,
            };
            if is_touched && self.data.is_null() && !shape.contains(&0) {
                return Err(is_null("data"));
            }
            Ok(Checked { dtype, shape, strides, validity_strides })
        }
    }

    /// Unless it `is_read`, only a weak one needs its `data`.
    ///
    /// # Safety
    ///
    /// All that it points at must be as its fields say, for all of `'a`.
    unsafe fn input<'a>(&self, is_read: bool) -> Outcome<Input<'a>> {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let checked = self.checked(is_read || self.has(MAPFUSE_WEAK))?;
            let mut input = if self.has(MAPFUSE_WEAK) {
                self.weak()?
            } else {
                let view = view!(self, checked, View);
                if self.has(MAPFUSE_NULLABLE) { view.nullable().into() } else { view.into() }
            };
            if self.has(MAPFUSE_WHOLE) {
                input = input.whole();
            }
            Ok(match text(self.name, "name")? {
                Some(name) => input.named(name),
                None => input,
            })
        }
    }

    /// # Safety
    ///
    /// As for [`input`](Self::input), and the elements must be writable.
    unsafe fn output<'a>(&self, is_written: bool) -> Outcome<ViewMut<'a>> {
        if self.has(MAPFUSE_WEAK) {
            return Err(MapfuseError::argument("an output can't be weak"));
        }
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let checked = self.checked(is_written)?;
            Ok(view!(self, checked, ViewMut))
        }
    }

    /// # Safety
    ///
    /// If it has no axes, `data` must point at one element.
    #[inline]
    pub(crate) unsafe fn weak(&self) -> Outcome<Input<'static>> {
        let is_single = self.rank == 0 && self.flags & !MAPFUSE_WHOLE == MAPFUSE_WEAK && self.validity.is_null();
        // SAFETY: each read has the dtype's size.
        unsafe {
            Ok(match dtype_of(self.dtype)? {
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

/// The arrays that a function is given. Their elements are valid only if the function reads or writes them.
pub(crate) struct Arrays {
    pub inputs: Structs<MapfuseArray>,
    pub outputs: Structs<MapfuseArray>,
}

impl Arrays {
    /// # Safety
    ///
    /// Each list must be null or have so many arrays. Their names, shapes and strides must be as their fields say, for as
    /// long as this is used.
    #[inline]
    pub unsafe fn new(
        inputs: *const MapfuseArray,
        input_count: usize,
        outputs: *const MapfuseArray,
        output_count: usize,
    ) -> Outcome<Self> {
        // SAFETY: the caller vouches for the structs.
        unsafe {
            let inputs = Structs::new(inputs, input_count, "inputs")?;
            Ok(Self { inputs, outputs: Structs::new(outputs, output_count, "outputs")? })
        }
    }

    /// # Safety
    ///
    /// The elements of weak inputs must be valid. So must all others if they `are_read`, and else no run may get them.
    pub unsafe fn inputs(&self, are_read: bool) -> Outcome<Few<Input<'_>>> {
        let mut inputs = Few::new();
        for index in 0..self.inputs.count {
            // SAFETY: this function's caller and that of `new` vouch for all that the array points at.
            let input = self.inputs.read(index).and_then(|array| unsafe { array.input(are_read) });
            inputs.push(input.map_err(|error| error.within(&self.input_label(index)))?);
        }
        Ok(inputs)
    }

    /// # Safety
    ///
    /// The elements must be valid to write if they `are_written`, and else no run may get them.
    pub unsafe fn outputs(&self, are_written: bool) -> Outcome<Few<ViewMut<'_>>> {
        let mut outputs = Few::new();
        for index in 0..self.outputs.count {
            // SAFETY: as for the inputs.
            let output = self.outputs.read(index).and_then(|array| unsafe { array.output(are_written) });
            outputs.push(output.map_err(|error| error.within(&format!("`outputs[{index}]`")))?);
        }
        Ok(outputs)
    }

    #[cold]
    fn input_label(&self, index: usize) -> String {
        // SAFETY: `new`'s caller vouched for the name.
        let name = self.inputs.read(index).and_then(|array| unsafe { text(array.name, "name") });
        let name = name.ok().flatten().map_or_else(String::new, |name| format!(", which is `{name}`"));
        format!("`inputs[{index}]`{name}")
    }
}
