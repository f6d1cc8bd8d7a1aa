//! One small program on columns, as a host in C would call it.

#![expect(unsafe_code, reason = "calls the C interface")]

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use mapfuse_c::arrays::MapfuseArray;
use mapfuse_c::call::{MapfuseCall, mapfuse_call, mapfuse_prepare};
use mapfuse_c::dtypes::MAPFUSE_F64;
use mapfuse_c::errors::MAPFUSE_OK;
use mapfuse_c::program::{MapfuseProgram, mapfuse_compile};
use mapfuse_c::run::mapfuse_run;

pub const TEXT: &CStr = c"a*b + 1";

/// Two inputs and an output.
pub struct Columns {
    pub values: [Vec<f64>; 3],
    pub bitmaps: [Vec<u8>; 3],
}

pub struct Caller {
    program: Box<MapfuseProgram>,
    call: Box<MapfuseCall>,
    has_bitmaps: bool,
}

impl Columns {
    pub fn new(rows: usize) -> Self {
        let bitmaps = [0b1101, 0b0111, 0].map(|byte| vec![byte; rows.div_ceil(8)]);
        Self { values: [2.0, 3.0, 0.0].map(|value| vec![value; rows]), bitmaps }
    }

    fn arrays(&mut self, rows: &usize, has_bitmaps: bool) -> [MapfuseArray; 3] {
        std::array::from_fn(|index| MapfuseArray {
            size: size_of::<MapfuseArray>(),
            name: [c"a", c"b", c"out"][index].as_ptr(),
            dtype: MAPFUSE_F64,
            flags: 0,
            data: self.values[index].as_mut_ptr().cast(),
            rank: 1,
            shape: rows,
            strides: null(),
            validity: if has_bitmaps { self.bitmaps[index].as_mut_ptr() } else { null_mut() },
            bit_offset: 0,
            validity_strides: null(),
        })
    }

    pub fn caller(&mut self, has_bitmaps: bool) -> Caller {
        let rows = self.values[0].len();
        let arrays = self.arrays(&rows, has_bitmaps);
        let (mut program, mut call) = (null_mut(), null_mut());
        // SAFETY: the arrays describe the columns, and both handles are boxes.
        unsafe {
            assert_eq!(mapfuse_compile(TEXT.as_ptr(), null(), &mut program, null_mut()), MAPFUSE_OK);
            let status = mapfuse_prepare(program.as_ref(), arrays.as_ptr(), 2, &arrays[2], 1, &mut call, null_mut());
            assert_eq!(status, MAPFUSE_OK);
            Caller { program: Box::from_raw(program), call: Box::from_raw(call), has_bitmaps }
        }
    }
}

impl Caller {
    pub fn run(&self, columns: &mut Columns, is_prepared: bool) {
        let rows = columns.values[0].len();
        let arrays = columns.arrays(&rows, self.has_bitmaps);
        // SAFETY: the arrays describe the columns.
        let status = unsafe {
            match is_prepared {
                true => mapfuse_call(Some(&self.call), arrays.as_ptr(), 2, &arrays[2], 1, None, null_mut()),
                false => mapfuse_run(Some(&self.program), arrays.as_ptr(), 2, &arrays[2], 1, None, null_mut()),
            }
        };
        assert_eq!(status, MAPFUSE_OK);
    }
}
