//! Steps that have no answer and give 0 all the same, which the value doesn't show.

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A reason why some result holds a 0 that is made up. NumPy warns of the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Warning {
    /// An integer was divided by zero, or its remainder by zero was taken.
    DivisionByZero,
    /// NaN or NaT became an integer.
    InvalidValue,
}

impl Warning {
    pub(crate) const ALL: [Self; 2] = [Self::DivisionByZero, Self::InvalidValue];
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DivisionByZero => "divide by zero encountered in an integer division, which gave 0",
            Self::InvalidValue => "invalid value encountered in a cast to an integer, which gave 0",
        })
    }
}

/// Collects the warnings of the runs that are [given](crate::Run::warnings) it. Only a value that reaches a result counts.
///
/// ```
/// use mapfuse::{Dispatcher, Options, Run, Warning, Warnings};
///
/// let (inputs, mut out, warnings) = ([(&[7, 0]).into()], [0; 2], Warnings::default());
/// for (text, expected) in [("where(n != 0, 100 // n, -1)", None), ("100 // n", Some(Warning::DivisionByZero))] {
///     let program = Dispatcher::new(&text.parse()?, &Options::default());
///     program.run_with(&inputs, &mut [(&mut out).into()], &Run::default().warnings(&warnings))?;
///     assert_eq!(warnings.iter().next(), expected);
/// }
/// # Ok::<(), mapfuse::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Warnings(Alarms);

impl Warnings {
    /// Each kind that has been met, once.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Warning> {
        Warning::ALL.into_iter().filter(|&warning| self.0.has(Alarm::Warning(warning)))
    }

    #[inline]
    pub(crate) fn add(&self, alarms: &Alarms) {
        Alarm::ALL.into_iter().filter(|&alarm| alarms.has(alarm)).for_each(|alarm| self.0.raise(alarm));
    }
}

/// What a loop says when it meets a step with no answer. It doesn't say which error, so loops are shared more widely.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Alarm {
    Warning(Warning),
    Error,
}

impl Alarm {
    pub const ALL: [Self; 3] = [Self::Warning(Warning::ALL[0]), Self::Warning(Warning::ALL[1]), Self::Error];

    /// Its place in [`ALL`](Self::ALL).
    #[inline]
    pub fn index(self) -> usize {
        match self {
            Self::Warning(warning) => warning as usize,
            Self::Error => Warning::ALL.len(),
        }
    }
}

/// The alarms that any thread of a run has raised.
#[derive(Debug, Default)]
pub(crate) struct Alarms(AtomicU8);

impl Alarms {
    pub const fn new() -> Self {
        Self(AtomicU8::new(0))
    }

    #[inline]
    pub fn has(&self, alarm: Alarm) -> bool {
        self.0.load(Relaxed) >> alarm.index() & 1 == 1
    }

    pub fn raise(&self, alarm: Alarm) {
        // Threads that only read keep the cache line shared.
        if !self.has(alarm) {
            self.0.fetch_or(1 << alarm.index(), Relaxed);
        }
    }
}
