//! What `CREATE` and `ALTER` set. A number that is 0, and an empty stream, are not set.

use super::period::Period;
use super::units::kind::UnitKind;
use crate::codec::wire::{Invalid, Reader, Write, ensure};
use crate::model::error::RequestError;
use crate::model::status::Status;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub limit: u64,
    pub start_ms: u64,
    pub end_ms: u64,
    pub hold_ms: u64,
    pub retain_ms: u64,
    pub paused: bool,
    pub stream: Box<[u8]>,
    pub late_ms: u64,
    pub max_queue: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SettingsChange<'a> {
    pub limit: Option<u64>,
    pub start_ms: Option<u64>,
    pub end_ms: Option<u64>,
    pub hold_ms: Option<u64>,
    pub retain_ms: Option<u64>,
    pub paused: Option<bool>,
    pub stream: Option<&'a [u8]>,
    pub late_ms: Option<u64>,
    pub max_queue: Option<u64>,
    pub draw: bool,
    /// Only for a new sale, as is `period`.
    pub kind: Option<UnitKind>,
    pub period: Option<Period>,
}

impl SettingsChange<'_> {
    /// Finds the mistakes of a `CREATE` that do not depend on the time.
    pub fn check_new(&self, stock: u64) -> Result<(), RequestError> {
        let settings = Settings::default().changed(self)?;
        if self.kind.is_some() && stock != 0 {
            return Err(RequestError::NamedSaleWithStock);
        }
        self.period.map_or(Ok(()), |_| settings.check_period(self.draw))
    }
}

impl Settings {
    pub fn changed(&self, change: &SettingsChange) -> Result<Self, RequestError> {
        let settings = Self {
            limit: change.limit.unwrap_or(self.limit),
            start_ms: change.start_ms.unwrap_or(self.start_ms),
            end_ms: change.end_ms.unwrap_or(self.end_ms),
            hold_ms: change.hold_ms.unwrap_or(self.hold_ms),
            retain_ms: change.retain_ms.unwrap_or(self.retain_ms),
            paused: change.paused.unwrap_or(self.paused),
            stream: change.stream.unwrap_or(&self.stream).into(),
            late_ms: change.late_ms.unwrap_or(self.late_ms),
            max_queue: change.max_queue.unwrap_or(self.max_queue),
        };
        if settings.has_valid_window() { Ok(settings) } else { Err(RequestError::EndNotAfterStart) }
    }

    /// Whether a sale with a `PERIOD` can have these settings.
    pub(super) fn check_period(&self, has_draw: bool) -> Result<(), RequestError> {
        match (self.limit, has_draw) {
            (0, _) => Err(RequestError::PeriodWithoutLimit),
            (_, true) => Err(RequestError::PeriodWithDraw),
            _ => Ok(()),
        }
    }

    fn has_valid_window(&self) -> bool {
        self.end_ms == 0 || self.end_ms > self.start_ms
    }

    pub fn has_stream(&self) -> bool {
        !self.stream.is_empty()
    }

    /// Why nothing can be bought now, if so.
    #[inline]
    pub fn closed_status(&self, now_ms: u64) -> Option<Status> {
        if now_ms < self.start_ms {
            Some(Status::NotStarted)
        } else if self.has_ended(now_ms) {
            Some(Status::Ended)
        } else {
            self.paused.then_some(Status::Paused)
        }
    }

    #[inline]
    pub(super) fn has_ended(&self, now_ms: u64) -> bool {
        self.end_ms != 0 && now_ms >= self.end_ms
    }

    pub fn state_word(&self, now_ms: u64) -> &'static str {
        match self.closed_status(now_ms) {
            None => "open",
            Some(Status::NotStarted) => "notstarted",
            Some(Status::Ended) => "ended",
            Some(_) => "paused",
        }
    }

    /// Writes the settings that format 1 has. The others have an effect of their own.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        for number in
            [self.limit, self.start_ms, self.end_ms, self.hold_ms, self.retain_ms, self.paused.into()]
        {
            out.number(number);
        }
        out.bytes(&self.stream);
    }

    pub(super) fn read(input: &mut Reader) -> Result<Self, Invalid> {
        let settings = Self {
            limit: input.units()?,
            start_ms: input.time_ms()?,
            end_ms: input.time_ms()?,
            hold_ms: input.duration_ms()?,
            retain_ms: input.duration_ms()?,
            paused: input.flag()?,
            stream: input.bytes()?.into(),
            ..Self::default()
        };
        ensure(settings.has_valid_window(), "a sale ends before it starts").map(|()| settings)
    }
}
