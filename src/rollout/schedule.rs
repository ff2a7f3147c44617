//! When the next stage may begin, and when the flag can be removed.

use jiff::Span;
use jiff::civil::Date;

use super::file::{Flag, Override};
use super::names::EVERY_PROVIDER;

impl Flag {
    pub(crate) fn began(&self) -> Date {
        let toml::value::Date { year, month, day } = self.since;
        // TOML's parser has checked the calendar already.
        Date::new(year.cast_signed(), month.cast_signed(), day.cast_signed()).unwrap_or(Date::MAX)
    }

    /// The first day on which the stage in force has soaked.
    pub(crate) fn soaked(&self) -> Date {
        if self.stage == 0 { self.began() } else { self.soak(self.began()) }
    }

    pub(crate) fn is_last_stage(&self) -> bool {
        self.stage == self.stages.len()
    }

    /// The first day on which the last stage can have soaked, if each begins as soon as it may.
    pub(crate) fn removable_from(&self, today: Date) -> Date {
        let later = self.stage..self.stages.len();
        later.fold(self.soaked(), |soaked, _| self.soak(soaked.max(today)))
    }

    /// What would keep the flag off somewhere even after the last stage.
    pub(crate) fn obstacles(&self) -> Vec<String> {
        let partly_off =
            self.overrides.iter().filter(|(_, value)| **value != Override::Fixed(true));
        let mut found: Vec<_> =
            partly_off.map(|(name, _)| format!("the override of {name}")).collect();
        if self.is_killed {
            found.push("the kill switch".to_owned());
        }
        if self.stage_of(EVERY_PROVIDER).is_none() {
            found.push("the lack of a stage with \"*\"".to_owned());
        }
        found
    }

    /// The first day on which a stage that begins on `from` has soaked.
    pub(crate) fn soak(&self, from: Date) -> Date {
        from.saturating_add(Span::new().days(i64::from(self.soak_days)))
    }
}
