//! Scalars as text, and complex numbers, dates and durations from it.

use std::fmt;

use super::calendar::{Instant, IsoDate, NAT};
use super::{DType, Kind, Scalar, TimeUnit};
use crate::error::{Result, error};

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ticks = self.word() as i64;
        f.pad(&match (self.dtype().kind(), self.dtype().time_unit()) {
            (_, Some(_)) if ticks == NAT => "NaT".into(),
            (_, Some(TimeUnit::Generic)) => ticks.to_string(),
            (Kind::Date, Some(unit)) => Instant::from_ticks(ticks, unit).to_iso(unit),
            (_, Some(unit)) => format!("{ticks}{}", unit.code()),
            (Kind::Complex, _) => {
                let [re, im] = self.parts().map(|part| part.to_string());
                format!("{re}{}{im}j", if im.starts_with('-') { "" } else { "+" })
            }
            _ => self.to_weak().to_string(),
        })
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.dtype())
    }
}

impl Scalar {
    /// Reads a complex number, a date or a duration as it displays: `1.5-2j`, `1994-01-31T09:30`, `90D` or `NaT`. A bare
    /// integer counts the ticks of a duration. If `dtype` has no unit, the result has the text's own.
    ///
    /// # Errors
    ///
    /// Fails if the text is no such value, if `dtype`'s unit can't hold it exactly, or if `dtype` is a real one.
    pub fn from_text(dtype: DType, text: &str) -> Result<Self> {
        let (text, refusal) = (text.trim(), || error!(Value, "`{text}` isn't a value of {dtype}"));
        let Some(unit) = dtype.time_unit() else {
            let [re, im] = complex(text).filter(|_| dtype.is_complex()).ok_or_else(refusal)?;
            return Ok(Self::from_parts(dtype, re, im));
        };
        let own = match dtype.kind() {
            _ if text.eq_ignore_ascii_case("NaT") => return Ok(Self::from_int(dtype, NAT.into())),
            Kind::Date => Self::from_date(&IsoDate::parse(text)?, TimeUnit::Generic)?,
            _ => duration(text).ok_or_else(refusal)?,
        };
        if unit == TimeUnit::Generic {
            return Ok(own);
        }
        Some(own.cast(dtype)).filter(|cast| cast.cast(own.dtype()) == own).ok_or_else(refusal)
    }

    /// The tick of `unit` that the date falls in. Without a unit it keeps its own.
    pub(super) fn from_date(date: &IsoDate, unit: TimeUnit) -> Result<Self> {
        let unit = if unit == TimeUnit::Generic { date.unit } else { unit };
        let dtype = DType::Date(unit);
        let ticks = date.instant.ticks(unit).ok_or_else(|| error!(Value, "this date is beyond what {dtype} holds"))?;
        Ok(Self::from_int(dtype, ticks.into()))
    }
}

/// As Python writes them: `2`, `2j`, `1e-3+2j` or `(1 - infj)`.
fn complex(text: &str) -> Option<[f64; 2]> {
    let text = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(text);
    let Some(both) = text.strip_suffix(['j', 'J']) else { return Some([text.parse().ok()?, 0.0]) };
    let mut signs = both.rmatch_indices(['+', '-']).map(|(at, _)| at);
    let Some(sign) = signs.find(|&at| at > 0 && !both[..at].ends_with(['e', 'E'])) else {
        return Some([0.0, both.parse().ok()?]);
    };
    let im = format!("{}{}", &both[sign..=sign], both[sign + 1..].trim_start());
    Some([both[..sign].trim_end().parse().ok()?, im.parse().ok()?])
}

fn duration(text: &str) -> Option<Scalar> {
    let (ticks, code) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = if code.is_empty() { TimeUnit::Generic } else { TimeUnit::from_code(code)? };
    Some(Scalar::from_int(DType::Duration(unit), ticks.trim_end().parse::<i64>().ok()?.into()))
}
