//! Setting a sale up, and changing its stock.

use super::arguments::{Bytes, Delta, Duration, Flag, Id, OneKey, OtherFlag, Periods, Time, Units};
use super::definition::{Description, Mode, command};
use super::grammar::{Argument, options};
use super::outcome::{answer, mark_if_repeat};
use crate::engine::Engine;
use crate::engine::host::{Host, Key};
use crate::engine::reply::{Answer, Counts, Error, Reply};
use crate::engine::sale::events;
use crate::engine::sale::transaction::{WriteRefusals, sale_in};
use crate::model::error::RequestError;
use crate::model::sale::{NewSettings, Outcome, Sale, SaleWriter, Seed, SettingsChange, UnitKind};
use crate::model::status::Status;

/// Declares the options that `CREATE` and `ALTER` share, followed by any of a command's own.
macro_rules! setting_options {
    ($grammar:ident -> $values:ident { $($own:tt)* }) => {
        options! {
            $grammar -> $values {
                limit: "LIMIT" Units("limit", 0),
                start_ms: "START" Time("start-time"),
                end_ms: "END" Time("end-time"),
                hold_ms: "HOLD" Duration("hold-ms", 0),
                retain_ms: "RETAIN" Duration("retain-ms", 0),
                stream: "STREAM" Bytes("stream-key"),
                pause: "PAUSE" Flag("pause"),
                resume: "RESUME" OtherFlag("resume", "state"),
                late_ms: "LATE" Duration("late-ms", 0),
                max_queue: "MAXQUEUE" Units("max-orders", 0),
                draw: "DRAW" Flag("draw"),
                $($own)*
            }
        }

        impl<'a, S> $values<'a, S> {
            fn change(&self) -> Result<SettingsChange<'a>, Error> {
                if self.pause.is_some() && self.resume.is_some() {
                    return Err(Error::syntax("PAUSE and RESUME cannot both be given"));
                }
                Ok(SettingsChange {
                    limit: self.limit,
                    start_ms: self.start_ms,
                    end_ms: self.end_ms,
                    hold_ms: self.hold_ms,
                    retain_ms: self.retain_ms,
                    paused: self.pause.or(self.resume).map(|()| self.pause.is_some()),
                    stream: self.stream,
                    late_ms: self.late_ms,
                    max_queue: self.max_queue,
                    draw: self.draw.is_some(),
                    ..SettingsChange::default()
                })
            }
        }
    };
}

setting_options! {
    AlterOptions -> AlterValues {}
}

setting_options! {
    CreateOptions -> CreateValues {
        seats: "SEATS" Flag("seats"),
        codes: "CODES" OtherFlag("codes", "kind"),
        period: "PERIOD" Periods,
    }
}

impl<'a, S> CreateValues<'a, S> {
    fn settings(&self) -> Result<SettingsChange<'a>, Error> {
        let kind = match (self.seats, self.codes) {
            (Some(()), Some(())) => return Err(Error::syntax("SEATS and CODES cannot both be given")),
            (seats, codes) => seats.map(|()| UnitKind::Seats).or(codes.map(|()| UnitKind::Codes)),
        };
        Ok(SettingsChange { kind, period: self.period, ..self.change()? })
    }
}

/// Gives what `check` makes of the sale in the key, or of its absence. The key is closed again, since a
/// stream may have to be made before the sale is changed.
fn check<H: Host>(
    host: &mut H,
    name: &H::Str,
    check: impl FnOnce(Option<&Sale>) -> Result<Option<NewSettings>, RequestError>,
) -> Result<Option<NewSettings>, Error> {
    host.open_one(name, |key| Ok(check(sale_in(key)?)?))
}

/// Gets what a change needs from the server. It comes after every other check, since it may make the stream.
fn prepare<H: Host>(host: &mut H, name: &H::Str, change: &SettingsChange) -> Result<Seed, Error> {
    let seed = if change.draw { host.secret_seed()? } else { Seed::default() };
    if let Some(stream) = change.stream.filter(|stream| !stream.is_empty()) {
        events::prepare_stream(host, name, stream)?;
    }
    Ok(seed)
}

command! {
    Create {
        name: c"seckill.create",
        summary: c"Creates a sale, unless it exists.",
        mode: Mode::Grow,
        ..Description::USUAL
    }
    (key = OneKey, stock = Units("stock", 0), options = CreateOptions)
    |engine, host| create(engine, host, key, stock, &options.settings()?)
}

fn create<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    key: &[H::Str; 1],
    stock: u64,
    change: &SettingsChange,
) -> Result<Answer, Error> {
    change.check_new(stock)?;
    let now_ms = engine.now_ms();
    let if_new = |sale: Option<&Sale>| sale.is_none().then(|| Sale::check_create(change, now_ms)).transpose();
    let Some(settings) = check(host, &key[0], if_new)? else {
        remake_stream(engine, host, &key[0], change);
        return Ok(Answer::OnceReplicated(false.into()));
    };
    let seed = prepare(host, &key[0], change)?;
    engine.write_sales(host, key, WriteRefusals::default(), |transaction| {
        transaction.resume_at(now_ms);
        transaction.create(|changes| Sale::create(stock, settings, || seed, changes));
    });
    Ok(Answer::OnceReplicated(true.into()))
}

/// For a `CREATE` of a sale that exists: makes the sale's own stream again, if it is named and is missing.
fn remake_stream<H: Host>(engine: &mut Engine<H>, host: &mut H, name: &H::Str, change: &SettingsChange) {
    let Some(stream) = change.stream.filter(|stream| !stream.is_empty()) else { return };
    let is_own = host.open_one(name, |key| {
        key.value::<Sale>().is_some_and(|sale| *sale.value.settings().stream == *stream)
    });
    // The sale exists, so a stream that cannot be made is no reason to fail. Its events wait.
    if is_own && events::prepare_stream(host, name, stream).is_ok() {
        engine.send_backlog(host, name);
    }
}

command! {
    Alter {
        name: c"seckill.alter",
        summary: c"Changes a sale's settings.",
        needs_option: true,
        ..Description::USUAL
    }
    (key = OneKey, settings = AlterOptions)
    |engine, host| alter(engine, host, key, &settings.change()?)
}

fn alter<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    key: &[H::Str; 1],
    change: &SettingsChange,
) -> Result<Answer, Error> {
    let no_sale = || Error::syntax("no such key: make the sale with SECKILL.CREATE");
    let now_ms = engine.now_ms();
    let settings =
        check(host, &key[0], |sale| sale.map(|sale| sale.check_alter(change, now_ms)).transpose())?;
    let settings = settings.ok_or_else(no_sale)?;
    // Each new name would make another stream.
    if change.stream.is_some_and(|stream| !stream.is_empty()) && host.is_out_of_memory() {
        return Err(RequestError::OutOfMemory.into());
    }
    let seed = prepare(host, &key[0], change)?;
    let altered = engine.write_sales(host, key, WriteRefusals::default(), |transaction| {
        transaction.resume_at(now_ms);
        transaction.sale().map(|mut sale| sale.alter(settings, || seed))
    });
    altered.ok_or_else(no_sale)?;
    engine.send_backlog(host, &key[0]);
    Ok(Answer::OnceReplicated(Reply::Ok))
}

/// Gives `[status, available, a number]`, where `change` gives the outcome and that number.
pub fn change_stock<H: Host>(
    engine: &mut Engine<H>,
    host: &mut H,
    key: &[H::Str; 1],
    change: impl FnOnce(&mut SaleWriter) -> Result<(Outcome, i64), RequestError>,
) -> Result<Answer, Error> {
    let (outcome, number) = engine.write_sales(host, key, WriteRefusals::default(), |transaction| {
        transaction.check_sales()?;
        let changed = transaction.sale().as_mut().map(change).transpose()?;
        let (outcome, number) = changed.unwrap_or((Outcome::of(Status::NotFound), 0));
        Ok::<_, Error>((mark_if_repeat(transaction, outcome), number))
    })?;
    Ok(answer(&outcome, Reply::Counts(Counts(outcome.status.word(), outcome.available as i64, Some(number)))))
}

command! {
    Restock {
        name: c"seckill.restock",
        summary: c"Adds or withdraws stock, once for each id.",
        mode: Mode::Grow,
        ..Description::USUAL
    }
    (key = OneKey, delta = Delta("delta"), id = Id("id"))
    |engine, host| change_stock(engine, host, key, |sale| {
        sale.restock(id, delta).map(|outcome| (outcome, outcome.moved as i64 * delta.signum()))
    })
}

command! {
    SetStock {
        name: c"seckill.setstock",
        summary: c"Sets the total that a sale has had to sell, if the version is new.",
        since: c"0.2.0",
        ..Description::USUAL
    }
    (key = OneKey, total = Units("total", 0), version = Units("version", 1))
    |engine, host| change_stock(engine, host, key, |sale| Ok((sale.set_stock(total, version)?, sale.sale().shortfall() as i64)))
}
