//! NumPy's .npy format: a header, then the elements.

use std::fs::File;
use std::ops::Range;

use mapfuse::{DType, View};
use memmap2::Mmap;
use npyz::{Endianness, NpyHeader, Order, TypeChar};

use super::mapping;
use crate::failure::{Outcome, bad};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;
/// So many bytes from the start of a file hold any header that is allowed.
pub(super) const PREAMBLE: usize = 12 + LONGEST_HEADER;

pub struct Header {
    pub dtype: DType,
    pub shape: Vec<usize>,
    is_fortran: bool,
    is_swapped: bool,
    /// Where the elements lie, from the start of the header.
    pub(super) elements: Range<usize>,
}

/// An array in a mapped file.
pub struct Npy {
    header: Header,
    map: Mmap,
    start: usize,
}

impl std::ops::Deref for Npy {
    type Target = Header;

    fn deref(&self) -> &Header {
        &self.header
    }
}

impl Npy {
    pub fn open(path: &str) -> Outcome<Self> {
        // Opening a pipe could wait for ever, and it couldn't be mapped.
        if !std::fs::metadata(path)?.is_file() {
            return Err(bad!("it isn't a regular file"));
        }
        Self::within(&File::open(path)?, 0, u64::MAX)
    }

    /// The array in at most `length` bytes from `start` on.
    pub(super) fn within(file: &File, start: u64, length: u64) -> Outcome<Self> {
        let (map, start) = (mapping::map(file)?, start as usize);
        let bytes = map.get(start..).unwrap_or_default();
        Ok(Self { header: Header::parse(bytes, length.min(bytes.len() as u64))?, map, start })
    }

    pub fn view(&self) -> mapfuse::Result<View<'_>> {
        let flat = View::from_bytes(&self.map[self.start..][self.elements.clone()], self.dtype)?;
        let reversed: Vec<_> = self.shape.iter().rev().copied().collect();
        let view = if self.is_fortran { flat.reshape(&reversed)?.transposed() } else { flat.reshape(&self.shape)? };
        Ok(if self.is_swapped { view.byte_swapped() } else { view })
    }
}

impl Header {
    /// Reads the header at the start of `bytes`, and checks that a file of `length` bytes holds all that it promises.
    pub(super) fn parse(bytes: &[u8], length: u64) -> Outcome<Self> {
        let (start, size) = match *bytes.strip_prefix(MAGIC).ok_or_else(|| bad!("it isn't a .npy file"))? {
            [1, _, a, b, ..] => (10, u16::from_le_bytes([a, b]).into()),
            [_, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => return Err(bad!("the file is truncated in its header")),
        };
        if size > LONGEST_HEADER {
            return Err(bad!("its header is past the limit of {LONGEST_HEADER} bytes"));
        }
        let text = bytes.get(start..start + size).ok_or_else(|| bad!("the file is truncated in its header"))?;
        // The parser's time doubles with each level of brackets, and only a structured dtype has any to speak of.
        if text.iter().filter(|byte| b"([{".contains(byte)).count() > 3 {
            return Err(bad!("its dtype is structured, which mapfuse doesn't have")
                .with_help("save each field as an array of its own"));
        }
        let header = NpyHeader::from_reader(bytes).map_err(|error| {
            bad!("its header is malformed: {}", error.to_string().lines().next().unwrap_or_default())
        })?;
        let (dtype, is_swapped) = dtype(&header.dtype())?;
        let shape: Vec<_> = header.shape().iter().map(|&length| length as usize).collect();
        let end = data_size(dtype, &shape).and_then(|bytes| bytes.checked_add(start + size));
        match end.filter(|&end| end as u64 <= length) {
            Some(end) => Ok(Self {
                dtype,
                shape,
                is_fortran: header.order() == Order::Fortran,
                is_swapped,
                elements: start + size..end,
            }),
            None => Err(bad!("the file is truncated: {length} bytes can't hold {dtype} of shape {shape:?}")),
        }
    }
}

pub(super) fn data_size(dtype: DType, shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        Some(0)
    } else {
        shape.iter().try_fold(dtype.size(), |bytes, &length| bytes.checked_mul(length))
    }
}

/// NumPy's code for a dtype, without the byte order.
fn code(dtype: DType) -> Option<String> {
    let kind = match dtype {
        DType::BF16 => return None,
        DType::Bool => "b",
        _ => &dtype.name()[..1],
    };
    Some(format!("{kind}{}", dtype.size()))
}

/// The dtype, and whether its bytes are in the other order than this machine's.
fn dtype(described: &npyz::DType) -> Outcome<(DType, bool)> {
    let npyz::DType::Plain(plain) = described else {
        return Err(bad!("its dtype is structured, which mapfuse doesn't have"));
    };
    let own = Some(format!("{}{}", plain.type_char().to_str(), plain.size_field()));
    if let Some(&dtype) = DType::ALL.iter().find(|&&dtype| code(dtype) == own) {
        return Ok((dtype, plain.endianness() == Endianness::Big));
    }
    let (kind, help) = match plain.type_char() {
        TypeChar::RawData if plain.size_field() == 2 => {
            ("V2", "if it is bf16, which .npy can't name, cast it to float32 before saving")
        }
        TypeChar::Object => ("object", "it holds a pickle, which is never loaded; save an array of numbers"),
        TypeChar::Complex => ("complex", "save the real and the imaginary parts apart"),
        TypeChar::DateTime => ("datetime", "save it as int64"),
        TypeChar::TimeDelta => ("timedelta", "save it as int64"),
        TypeChar::Float => ("long double", "cast it to float64 before saving"),
        TypeChar::ByteStr | TypeChar::UnicodeStr => ("string", "save an array of numbers"),
        _ => ("raw", "save an array of numbers"),
    };
    Err(bad!("its dtype is {kind} (`{plain}`), which mapfuse doesn't have").with_help(help))
}

/// The header of an array in C order, padded as NumPy pads it.
pub(super) fn header_for(dtype: DType, shape: &[usize]) -> Outcome<Vec<u8>> {
    let code = code(dtype)
        .ok_or_else(|| bad!(".npy can't name bf16").with_help("cast the result in the program, as in `float32(…)`"))?;
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let lengths =
        shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ") + if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({lengths}), }}");
    let size = (text.len() + 11).next_multiple_of(64) - 10;
    Ok([MAGIC, &[1, 0], &(size as u16).to_le_bytes(), format!("{text:<width$}\n", width = size - 1).as_bytes()]
        .concat())
}
