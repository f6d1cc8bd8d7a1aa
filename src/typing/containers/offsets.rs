//! A time zone's offsets from UTC, as tables for a loop. All times here are in seconds.

use crate::error::{Result, error};

/// The calendar repeats after 400 years, and so do the changes of clock once only standing rules make them.
pub(super) const CYCLE: i64 = 146_097 * 86_400;
/// The start of 2100. No zone has a change of its rules planned for later.
pub(super) const FIRST_CYCLE: i64 = 4_102_444_800;

pub(super) struct Offsets {
    /// The instant of each change of clock, up to the end of the first cycle.
    pub changes: Vec<i64>,
    /// The offset before the first change, and then that after each.
    pub offsets: Vec<i64>,
}

impl Offsets {
    /// The offsets of a zone such as `Europe/Berlin` or `+05:30`, from the system's database or else the one built in.
    #[cfg(feature = "time-zones")]
    pub fn of(name: &str) -> Result<Self> {
        use jiff::Timestamp;

        // The database is behind a lock.
        let _no_fork = crate::process::hold_off_forks();
        let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).map_err(|_| {
            error!(Value, "the rules of the time zone `{}` are unknown", name.escape_debug())
                .with_help("convert the dates to a zone with a name such as Europe/Berlin, or to a fixed offset")
        })?;
        let mut table = Self { changes: Vec::new(), offsets: vec![zone.to_offset(Timestamp::MIN).seconds().into()] };
        for change in zone.following(Timestamp::MIN) {
            if change.timestamp().as_second() > FIRST_CYCLE + CYCLE {
                break;
            }
            table.changes.push(change.timestamp().as_second());
            table.offsets.push(change.offset().seconds().into());
        }
        Ok(table)
    }

    #[cfg(not(feature = "time-zones"))]
    pub fn of(name: &str) -> Result<Self> {
        Err(error!(Unsupported, "the time zone `{}` needs the feature `time-zones`", name.escape_debug()))
    }
}
