//! The interface's texts for the types that mapfuse takes.

use mapfuse::{DType, TimeUnit};

/// After a timestamp's comes its time zone. Of two for one dtype, a result has the first.
const FORMATS: [(&str, DType); 22] = [
    ("g", DType::F64),
    ("f", DType::F32),
    ("e", DType::F16),
    ("b", DType::Bool),
    ("l", DType::I64),
    ("i", DType::I32),
    ("s", DType::I16),
    ("c", DType::I8),
    ("L", DType::U64),
    ("I", DType::U32),
    ("S", DType::U16),
    ("C", DType::U8),
    ("tdD", DType::Date(TimeUnit::Days)),
    ("tss:", DType::Date(TimeUnit::Seconds)),
    ("tsm:", DType::Date(TimeUnit::Milliseconds)),
    ("tsu:", DType::Date(TimeUnit::Microseconds)),
    ("tsn:", DType::Date(TimeUnit::Nanoseconds)),
    ("tdm", DType::Date(TimeUnit::Milliseconds)),
    ("tDs", DType::Duration(TimeUnit::Seconds)),
    ("tDm", DType::Duration(TimeUnit::Milliseconds)),
    ("tDu", DType::Duration(TimeUnit::Microseconds)),
    ("tDn", DType::Duration(TimeUnit::Nanoseconds)),
];

pub const STRUCT: &str = "+s";
/// Its length follows.
pub const FIXED_LIST: &str = "+w:";

/// The dtype, and the time zone, which is empty if there is none.
pub fn parse(format: &str) -> Option<(DType, &str)> {
    let (own, zone) = format.split_at(format.find(':').map_or(format.len(), |colon| colon + 1));
    FORMATS.iter().find(|&&(known, _)| known == own).map(|&(_, dtype)| (dtype, zone))
}

pub fn spell(dtype: DType, zone: Option<&str>) -> Option<String> {
    let &(format, _) = FORMATS.iter().find(|&&(_, known)| known == dtype)?;
    Some([format, zone.filter(|_| format.ends_with(':')).unwrap_or_default()].concat())
}
