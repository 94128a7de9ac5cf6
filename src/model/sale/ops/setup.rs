//! Creating a sale and changing its settings. Each is checked first and done later, because the caller
//! may have to make the sale's stream in between.

use crate::model::error::RequestError;
use crate::model::sale::changes::{Changes, Notice};
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::period::Period;
use crate::model::sale::queue::Seed;
use crate::model::sale::settings::{Settings, SettingsChange};
use crate::model::sale::state::Sale;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::units::kind::UnitKind;
use crate::model::sale::writer::SaleWriter;

/// Settings that have passed their checks.
pub struct NewSettings {
    settings: Settings,
    opens_draw: bool,
    kind: Option<UnitKind>,
    period: Option<Period>,
}

impl Sale {
    pub fn check_create(change: &SettingsChange, now_ms: u64) -> Result<NewSettings, RequestError> {
        let new = Self::default().check_alter(change, now_ms)?;
        Ok(NewSettings { kind: change.kind, period: change.period, ..new })
    }

    pub fn check_alter(&self, change: &SettingsChange, now_ms: u64) -> Result<NewSettings, RequestError> {
        let settings = self.settings.changed(change)?;
        if self.period().is_some() {
            settings.check_period(change.draw)?;
        }
        let opens_draw = change.draw && self.draw().is_none();
        let is_before_draw = self.awaits_draw() && now_ms < self.settings.start_ms;
        if (opens_draw || is_before_draw) && settings.limit == 0 {
            Err(RequestError::DrawWithoutLimit)
        } else if opens_draw && settings.start_ms <= now_ms {
            Err(RequestError::DrawWithoutFutureStart)
        } else {
            Ok(NewSettings { settings, opens_draw, kind: None, period: None })
        }
    }

    /// `changes` must be clear, and `SettingsChange::check_new` has passed. `seed` is called only for a draw.
    pub fn create(stock: u64, new: NewSettings, seed: impl FnOnce() -> Seed, changes: &mut Changes) -> Self {
        let mut sale =
            Self::from_origin(stock, Settings { late_ms: 0, max_queue: 0, ..new.settings.clone() });
        changes.payload.begin_new(&sale, None);
        changes.notify(Notice::Create);
        // These steps do not look at the time.
        SaleWriter::new(&mut sale, changes, 0).configure_more(&new, seed, Notice::Create);
        sale
    }
}

impl SaleWriter<'_> {
    /// `seed` is called only for a new draw.
    pub fn alter(&mut self, new: NewSettings, seed: impl FnOnce() -> Seed) {
        self.draw_if_due();
        self.commit(&SaleEffect::Configure(new.settings.clone().into()), Notice::Alter);
        self.configure_more(&new, seed, Notice::Alter);
        self.serve(&mut Budget::for_lines(1));
    }

    /// Sets what format 1 lacks, and only if it changes, so that other sales stay in format 1.
    fn configure_more(&mut self, new: &NewSettings, seed: impl FnOnce() -> Seed, notice: Notice) {
        let Settings { late_ms, max_queue, .. } = new.settings;
        if (late_ms, max_queue) != (self.sale.settings.late_ms, self.sale.settings.max_queue) {
            self.commit(&SaleEffect::ConfigureMore { late_ms, max_queue }, notice);
        }
        new.kind.inspect(|&kind| self.commit(&SaleEffect::NameUnits(kind), notice));
        new.period.inspect(|&period| self.commit(&SaleEffect::SetPeriod(period), notice));
        if new.opens_draw {
            self.commit(&SaleEffect::OpenDraw(seed()), notice);
        }
    }
}
