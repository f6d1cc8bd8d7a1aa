//! The header of a .npy file: magic bytes, a version, and a Python dict that describes the elements.

use std::ops::Range;

use mapfuse::DType;
use py_literal::Value;

use crate::failure::{Failure, Outcome, bad};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;
/// So many bytes from the start of a file hold any header that is allowed.
pub(super) const PREAMBLE: usize = 12 + LONGEST_HEADER;

pub struct Header {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub(super) is_fortran: bool,
    pub(super) is_swapped: bool,
    /// Where the elements lie, from the start of the header.
    pub(super) elements: Range<usize>,
}

impl Header {
    /// Reads the header at the start of `bytes`, and checks that a file of `length` bytes holds all that it promises.
    pub(super) fn parse(bytes: &[u8], length: u64) -> Outcome<Self> {
        let place = place_of_dict(bytes)?;
        let text = bytes.get(place.clone()).ok_or_else(|| bad!("the file is truncated in its header"))?;
        let dict = parse_dict(&String::from_utf8_lossy(text))?;
        let field = |name: &str| {
            let found = dict.iter().rfind(|(key, _)| key.as_string().is_some_and(|key| key == name));
            found.map(|(_, value)| value).ok_or_else(|| malformed(format_args!("it has no `{name}`")))
        };
        let descr = field("descr")?.as_string().ok_or_else(structured)?;
        let dtype = DType::from_numpy_code(descr).ok_or_else(|| unsupported(descr))?;
        let is_fortran = field("fortran_order")?.as_boolean().ok_or_else(|| malformed("its order isn't a bool"))?;
        let shape = lengths(field("shape")?).ok_or_else(|| malformed("its shape isn't a tuple of lengths"))?;
        let end = data_size(dtype, &shape).and_then(|size| size.checked_add(place.end));
        let Some(end) = end.filter(|&end| end as u64 <= length) else {
            return Err(bad!("the file is truncated: {length} bytes can't hold {dtype} of shape {shape:?}"));
        };
        Ok(Self { dtype, shape, is_fortran, is_swapped: descr.starts_with('>'), elements: place.end..end })
    }
}

fn place_of_dict(bytes: &[u8]) -> Outcome<Range<usize>> {
    let (start, size) = match *bytes.strip_prefix(MAGIC).ok_or_else(|| bad!("it isn't a .npy file"))? {
        [1, 0, a, b, ..] => (10, u16::from_le_bytes([a, b]).into()),
        [2 | 3, 0, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        [major, minor, _, _, _, _, ..] => return Err(bad!("version {major}.{minor} of the .npy format is unknown")),
        _ => return Err(bad!("the file is truncated in its header")),
    };
    if size > LONGEST_HEADER {
        return Err(bad!("its header is past the limit of {LONGEST_HEADER} bytes"));
    }
    Ok(start..start + size)
}

fn parse_dict(text: &str) -> Outcome<Vec<(Value, Value)>> {
    // The parser's time doubles with each level of brackets, and only a structured dtype has any to speak of.
    if text.matches(['(', '[', '{']).count() > 3 {
        return Err(structured());
    }
    // Python 2 wrote a long integer as `2L`, and a Unicode string as `u'<f8'`.
    let modern =
        ('0'..='9').fold(text.replace("u'", "'"), |text, digit| text.replace(&format!("{digit}L"), &digit.to_string()));
    match modern.trim().parse() {
        Ok(Value::Dict(dict)) => Ok(dict),
        _ => Err(malformed("it isn't a Python dict")),
    }
}

fn lengths(shape: &Value) -> Option<Vec<usize>> {
    let items = shape.as_tuple().or(shape.as_list())?;
    items.iter().map(|length| length.as_integer()?.try_into().ok()).collect()
}

fn malformed(reason: impl std::fmt::Display) -> Failure {
    bad!("its header is malformed: {reason}")
}

fn structured() -> Failure {
    bad!("its dtype is structured, which mapfuse doesn't have").with_help("save each field as an array of its own")
}

fn unsupported(descr: &str) -> Failure {
    let (kind, help) = match descr.trim_start_matches(['<', '>', '=', '|']).as_bytes() {
        b"V2" => ("V2", "if it is bf16, which .npy can't name, cast it to float32 before saving"),
        [b'O', ..] => ("object", "it holds a pickle, which is never loaded; save an array of numbers"),
        [b'c' | b'G', ..] => ("complex long double", "cast it to complex128 before saving"),
        [b'M' | b'm', ..] => ("a multiple of a time unit", "cast it to a plain unit before saving"),
        b"f12" | b"f16" | b"g" => ("long double", "cast it to float64 before saving"),
        [b'S' | b'U' | b'a', ..] => ("string", "save an array of numbers"),
        [b'V', ..] => ("raw", "save an array of numbers"),
        _ => ("unknown", "save an array of numbers"),
    };
    bad!("its dtype is {kind} (`{:.40}`), which mapfuse doesn't have", descr.escape_debug().to_string()).with_help(help)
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
    if let Some(unit) = dtype.time_unit() {
        let kind = if dtype == DType::Date(unit) { "M8" } else { "m8" };
        return Some(
            dtype.name().find('[').map_or(kind.into(), |bracket| format!("{kind}{}", &dtype.name()[bracket..])),
        );
    }
    let kind = match dtype {
        DType::BF16 => return None,
        DType::Bool => "b",
        _ => &dtype.name()[..1],
    };
    Some(format!("{kind}{}", dtype.size()))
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
