//! Single dates: the Gregorian calendar without end, and ISO 8601 as NumPy reads and writes it.

use std::fmt::Write;

use super::TimeUnit::{self, *};
use crate::error::{Result, error};

/// The ticks of *not a time*, in every unit.
pub(crate) const NAT: i64 = i64::MIN;

/// Years are counted from March, so that a leap day comes last. These lie between 0000-03-01 and 1970-01-01.
const MONTHS_TO_1970: i128 = 1970 * 12 - 2;
const DAYS_TO_1970: i128 = 719_468;

/// The first day of a month, both counted from the start of 1970.
fn first_day_of(month: i128) -> i128 {
    let year = (month + MONTHS_TO_1970).div_euclid(12);
    let month = (month + MONTHS_TO_1970).rem_euclid(12);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + (153 * month + 2) / 5 - DAYS_TO_1970
}

fn month_of(day: i128) -> i128 {
    // The mean length of a month gives it to within one.
    let near = (day * 4800).div_euclid(146_097);
    (near - 1..=near + 1).rfind(|&month| first_day_of(month) <= day).unwrap_or(near)
}

/// An instant, without a unit.
#[derive(Clone, Copy)]
pub(crate) struct Instant {
    day: i128,
    /// Since midnight.
    attoseconds: i128,
}

impl Instant {
    pub fn from_ticks(ticks: i64, unit: TimeUnit) -> Self {
        let ticks = i128::from(ticks);
        let midnight = |day| Self { day, attoseconds: 0 };
        match unit {
            Years => midnight(first_day_of(12 * ticks)),
            Months => midnight(first_day_of(ticks)),
            Weeks => midnight(7 * ticks),
            _ => {
                let in_a_day = Days.attoseconds() / unit.attoseconds();
                Self { day: ticks.div_euclid(in_a_day), attoseconds: ticks.rem_euclid(in_a_day) * unit.attoseconds() }
            }
        }
    }

    /// The tick that it falls in, if 64 bits hold that.
    pub fn ticks(self, unit: TimeUnit) -> Option<i64> {
        let ticks = match unit {
            Years => month_of(self.day).div_euclid(12),
            Months => month_of(self.day),
            Weeks => self.day.div_euclid(7),
            _ => {
                let at_midnight = self.day.checked_mul(Days.attoseconds() / unit.attoseconds())?;
                at_midnight.checked_add(self.attoseconds / unit.attoseconds())?
            }
        };
        i64::try_from(ticks).ok().filter(|&ticks| ticks != NAT)
    }

    /// With the fields down to `unit`.
    pub fn to_iso(self, unit: TimeUnit) -> String {
        let month = month_of(self.day);
        let within = |unit: TimeUnit, count| self.attoseconds / unit.attoseconds() % count;
        let fields = [
            (Months, '-', month.rem_euclid(12) + 1),
            (Weeks, '-', self.day - first_day_of(month) + 1),
            (Hours, 'T', within(Hours, 24)),
            (Minutes, ':', within(Minutes, 60)),
            (Seconds, ':', within(Seconds, 60)),
        ];
        let mut text = format!("{:04}", 1970 + month.div_euclid(12));
        for (_, separator, value) in fields.into_iter().filter(|&(from, ..)| from <= unit) {
            _ = write!(text, "{separator}{value:02}");
        }
        if unit > Seconds {
            let in_a_second = Seconds.attoseconds() / unit.attoseconds();
            _ = write!(text, ".{:01$}", within(unit, in_a_second), in_a_second.ilog10() as usize);
        }
        text
    }
}

/// What a date's text says.
pub(crate) struct IsoDate {
    /// In UTC, if the text has an offset.
    pub instant: Instant,
    /// The unit of the text's last field.
    pub unit: TimeUnit,
    pub has_offset: bool,
}

impl IsoDate {
    /// Reads a date such as `1994`, `1994-01-01` or `1994-01-01T09:30:00.25+01:00`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader(text.trim());
        reader.date().filter(|_| reader.0.is_empty()).ok_or_else(|| {
            error!(Syntax, "`{:.60}` isn't a date", text.escape_debug().to_string())
                .with_help("write it as in 1994-01-31 or 1994-01-31T09:30:00")
        })
    }
}

/// The text that is still to be read.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, any_of: &str) -> Option<char> {
        let first = self.0.chars().next().filter(|&first| any_of.contains(first))?;
        self.0 = &self.0[1..];
        Some(first)
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits
    }

    /// Two digits, for a number from `least` to `greatest`.
    fn field(&mut self, least: i128, greatest: i128) -> Option<i128> {
        let digits = Some(self.digits(2)).filter(|digits| digits.len() == 2)?;
        digits.parse().ok().filter(|value| (least..=greatest).contains(value))
    }

    fn date(&mut self) -> Option<IsoDate> {
        let at = |day, unit| Some(IsoDate { instant: Instant { day, attoseconds: 0 }, unit, has_offset: false });
        let sign = if self.eat("+-") == Some('-') { -1 } else { 1 };
        let year = self.digits(19);
        let january = (sign * year.parse::<i128>().ok()? - 1970) * 12;
        // NumPy would read `19940131` as a year, and `31-01-12` as one in antiquity.
        if year.len() < if sign < 0 { 3 } else { 4 } {
            return None;
        }
        if self.eat("-").is_none() {
            return at(first_day_of(january), Years).filter(|_| year.len() <= 4);
        }
        let month = january + self.field(1, 12)? - 1;
        let first = first_day_of(month);
        if self.eat("-").is_none() {
            return at(first, Months);
        }
        let day = first + self.field(1, first_day_of(month + 1) - first)? - 1;
        if self.eat("T ").is_none() {
            return at(day, Days);
        }
        let (local, mut unit) = self.time_of_day()?;
        let has_offset = !self.0.is_empty();
        let offset = if has_offset { self.offset()? } else { 0 };
        if offset % unit.attoseconds() != 0 {
            unit = Minutes;
        }
        let (days, attoseconds) = num_integer::div_mod_floor(local - offset, Days.attoseconds());
        Some(IsoDate { instant: Instant { day: day + days, attoseconds }, unit, has_offset })
    }

    /// In attoseconds, and the unit of its last field.
    fn time_of_day(&mut self) -> Option<(i128, TimeUnit)> {
        let mut time = self.field(0, 23)? * Hours.attoseconds();
        let mut last = Hours;
        for unit in [Minutes, Seconds] {
            if self.eat(":").is_none() {
                return Some((time, last));
            }
            (time, last) = (time + self.field(0, 59)? * unit.attoseconds(), unit);
        }
        if self.eat(".").is_none() {
            return Some((time, last));
        }
        let digits = self.digits(18);
        let fraction = digits.parse::<i128>().ok()? * 10_i128.pow(18 - digits.len() as u32);
        Some((time + fraction, TimeUnit::at(Seconds as usize + digits.len().div_ceil(3))))
    }

    /// How far the local time is ahead of UTC, in attoseconds.
    fn offset(&mut self) -> Option<i128> {
        let sign = match self.eat("Z+-")? {
            'Z' => return Some(0),
            '+' => 1,
            _ => -1,
        };
        let hours = self.field(0, 23)?;
        let minutes = if self.eat(":").is_some() || !self.0.is_empty() { self.field(0, 59)? } else { 0 };
        Some(sign * (60 * hours + minutes) * Minutes.attoseconds())
    }
}
