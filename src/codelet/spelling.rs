//! The words that mangling and demangling share.

use std::borrow::Cow;

use crate::expr::{DType, Kind, Reduction, Scalar, Weak};
use crate::graph::{Lookup, Statistic};

/// The longest name, in bytes. A longer one is cut.
pub(super) const LONGEST: usize = 4096;
/// Stands between the kept start of a cut name and its 16 digits of hash.
pub(super) const CUT: &str = "_CUT";
/// The code that lists several outputs.
pub(super) const OUTPUTS: &str = "OUTPUTS";

/// The code around a value that is used again, and the word that then stands for it, before its number.
pub(super) const KEEP: &str = "KEEP";
pub(super) const KEPT: &str = "kept";

/// The first spelling of a dtype is ours; the demangler takes all.
const TYPES: [(&str, DType); 16] = [
    ("bool", DType::Bool),
    ("signed_char", DType::I8),
    ("char", DType::I8),
    ("short", DType::I16),
    ("int", DType::I32),
    ("long_long", DType::I64),
    ("unsigned_char", DType::U8),
    ("ushort", DType::U16),
    ("uint", DType::U32),
    ("unsigned_long_long", DType::U64),
    ("half", DType::F16),
    ("bfloat16", DType::BF16),
    ("float", DType::F32),
    ("double", DType::F64),
    ("complex_float", DType::C64),
    ("complex_double", DType::C128),
];

pub(super) fn type_word(dtype: DType) -> Cow<'static, str> {
    match dtype.time_unit() {
        None => word(&TYPES, &dtype).into(),
        Some(unit) if dtype.kind() == Kind::Date => format!("date_{}", unit.code()).into(),
        Some(unit) => format!("duration_{}", unit.code()).into(),
    }
}

/// The dtype whose word `text` starts with, and the length of that word.
pub(super) fn leading_type(text: &str) -> Option<(DType, usize)> {
    if let Some((word, dtype)) = TYPES.iter().find(|(word, _)| text.starts_with(word)) {
        return Some((*dtype, word.len()));
    }
    if !text.starts_with('d') {
        return None;
    }
    let words = DType::ALL.iter().copied().map(|dtype| (dtype, type_word(dtype)));
    let found = words.filter(|(_, word)| text.starts_with(&**word)).map(|(dtype, word)| (dtype, word.len()));
    found.max_by_key(|&(_, length)| length)
}

/// The reductions that a graph holds. The others are typed into these.
pub(super) const FOLDS: [(&str, Reduction); 16] = [
    ("SUM", Reduction::Sum),
    ("PRODUCT", Reduction::Prod),
    ("REDUCE_MIN", Reduction::Min),
    ("REDUCE_MAX", Reduction::Max),
    ("REDUCE_NAN_MIN", Reduction::NanMin),
    ("REDUCE_NAN_MAX", Reduction::NanMax),
    ("ANY", Reduction::Any),
    ("ALL", Reduction::All),
    ("REDUCE_AND", Reduction::And),
    ("REDUCE_OR", Reduction::Or),
    ("REDUCE_XOR", Reduction::Xor),
    ("REDUCE", Reduction::Custom),
    ("ARG_MIN", Reduction::ArgMin),
    ("ARG_MAX", Reduction::ArgMax),
    ("NAN_ARG_MIN", Reduction::NanArgMin),
    ("NAN_ARG_MAX", Reduction::NanArgMax),
];

pub(super) const LOOKUPS: [(&str, Lookup); 4] = [
    ("TAKE", Lookup::Take),
    ("SEARCH_LEFT", Lookup::Search { is_right: false }),
    ("SEARCH_RIGHT", Lookup::Search { is_right: true }),
    ("HAS", Lookup::Member),
];

pub(super) const WINDOWS: [(&str, Statistic); 5] = [
    ("MOVING_SUM", Statistic::Sum),
    ("MOVING_MEAN", Statistic::Mean),
    ("MOVING_MIN", Statistic::Min),
    ("MOVING_MAX", Statistic::Max),
    ("MOVING_VARIANCE", Statistic::Variance),
];

/// The prefix for the code of a reduction by keys, whose operands are the values, the keys, whether each counts, and the
/// number of groups.
pub(super) const GROUPED: &str = "GROUP_";
/// The code of a filter, whose operands are the values and the mask.
pub(super) const FILTER: &str = "FILTER";

/// The code of a scan. Its first operand is a word of [`ScanCounts`], and its last ones are its step's values and its axis.
pub(super) const SCAN: &str = "SCAN";

/// The code of an iteration. After a word of [`ScanCounts`] come its steps, its other operands, and its round's values.
pub(super) const ITERATE: &str = "ITERATE";

/// How many operands of each kind a scan or an iteration has, and which field it gives: `s2e1c0t0f1`.
#[derive(Clone, Copy)]
pub(super) struct ScanCounts {
    pub starts: usize,
    pub elements: usize,
    pub captures: usize,
    pub tables: usize,
    pub field: usize,
}

impl ScanCounts {
    pub fn word(self) -> String {
        format!("s{}e{}c{}t{}f{}", self.starts, self.elements, self.captures, self.tables, self.field)
    }

    pub fn parse(word: &str) -> Option<Self> {
        let numbers = word.split(|c: char| c.is_ascii_lowercase()).skip(1).map(|number| number.parse::<u8>().ok());
        let [starts, elements, captures, tables, field] =
            numbers.collect::<Option<Vec<_>>>()?.try_into().ok().map(|all: [u8; 5]| all.map(usize::from))?;
        Some(Self { starts, elements, captures, tables, field })
            .filter(|own| own.word() == word && own.field < own.fields())
    }

    /// Without starts, the state is like the elements.
    pub fn fields(self) -> usize {
        if self.starts == 0 { self.elements } else { self.starts }
    }
}

/// The word for a parameter of a combiner or of a step: `a`, `b`, … `z`, and then `a1`.
pub(super) fn parameter(index: usize) -> String {
    let letter = char::from(b'a' + (index % 26) as u8);
    if index < 26 { letter.into() } else { format!("{letter}{}", index / 26) }
}

/// The first word that `table` has for `meaning`.
pub(super) fn word<T: PartialEq + std::fmt::Debug>(table: &[(&'static str, T)], meaning: &T) -> &'static str {
    let found = table.iter().find(|(_, other)| other == meaning);
    found.map_or_else(|| unreachable!("names have no word for {meaning:?}"), |(word, _)| word)
}

pub(super) fn constant(value: Scalar) -> String {
    let number = value.to_f64();
    let text = match value.dtype() {
        dtype if dtype.kind() != Kind::Float => value.to_int().to_string(),
        _ if !number.is_finite() => Weak::Float(number).to_string(),
        DType::F64 => general(number, 17),
        DType::F32 => Some(general(number, 9))
            .map_or_else(String::new, |text| if text.contains('.') { text + "f" } else { text + ".f" }),
        _ => general(number, 9),
    };
    text.replace('.', "z").replace('-', "m").replace('+', "p")
}

/// Reads a constant. Its dtype comes from its surroundings, so an integer may stand for a float.
pub(super) fn parse_constant(word: &str) -> Option<Weak> {
    let text = word.replace('z', ".").replace('m', "-").replace('p', "+");
    let digits = text.strip_prefix('-').unwrap_or(&text);
    if matches!(digits, "inf" | "nan") {
        return text.parse().ok().map(Weak::Float);
    }
    if !digits.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let integer = text.parse().ok().filter(|_| text != "-0").map(Weak::Int);
    integer.or_else(|| text.trim_end_matches('f').trim_end_matches('.').parse().ok().map(Weak::Float))
}

/// C's `%.{precision}g`.
fn general(value: f64, precision: usize) -> String {
    let scientific = format!("{value:.*e}", precision - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    if (-4..precision as i32).contains(&exponent) {
        trim(&format!("{value:.*}", (precision as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trim(mantissa))
    }
}
