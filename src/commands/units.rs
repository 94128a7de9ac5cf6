//! `ADDUNITS`, `UNITS` and `SEATMAP`.

use super::arguments::{Id, Names, Number, OneKey};
use super::definition::{Description, Mode, command};
use super::grammar::{Argument, Help, Words, is_keyword, options, unknown_option};
use super::reading::{page, page_size};
use super::setup::change_stock;
use crate::codec::limits::MAX_ROW_UNITS;
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Error, Reply, Text};
use crate::engine::sale::transaction::sale_in;
use crate::model::sale::JoinedNames;

/// The keyword `UNITS` and its names, which must be given.
#[derive(Clone, Copy)]
struct Row;

impl Row {
    const KEYWORD: &str = "UNITS";
    const NAMES: Names = Names("units", MAX_ROW_UNITS);
}

impl Argument for Row {
    type Value<'a, S: 'a> = Box<JoinedNames>;

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Box<JoinedNames>, Error> {
        match words.bytes(Self::KEYWORD)? {
            word if is_keyword(word, Self::KEYWORD) => Self::NAMES.read(words, Some(Self::KEYWORD)),
            word if words.take_no_wait(word)? => self.read(words, None),
            word => Err(unknown_option(word, &[Self::KEYWORD], true)),
        }
    }

    fn describe(self, help: &mut Vec<Help>) {
        Self::NAMES.describe(help);
        help.last_mut().into_iter().for_each(|last| last.keyword = Some(Self::KEYWORD));
    }
}

command! {
    AddUnits {
        name: c"seckill.addunits",
        summary: c"Adds a row of seats, or some codes, once for each id.",
        complexity: c"O(N) where N is the number of names",
        since: c"0.3.0",
        mode: Mode::Grow,
        is_fast: false,
        ..Description::USUAL
    }
    (key = OneKey, id = Id("id"), names = Row)
    |engine, host| change_stock(engine, host, key, |sale| {
        let outcome = sale.add_units(id, names.list().expect("a row has a name"))?;
        Ok((outcome, outcome.moved as i64))
    })
}

options! {
    ListOptions -> ListValues {
        count: "COUNT" Number("count", 1, i64::MAX as u64),
    }
}

command! {
    ListUnits {
        name: c"seckill.units",
        summary: c"Iterates over a sale's seats or codes, in the order they were added.",
        complexity: c"O(COUNT) for each call",
        since: c"0.3.0",
        mode: Mode::Read,
        is_fast: false,
        ..Description::USUAL
    }
    (key = OneKey, cursor = Number("cursor", 0, i64::MAX as u64), options = ListOptions)
    |_, host| host.read(&key[0], |key| {
        let listed = sale_in(key)?.map(|sale| sale.list_units(cursor, page_size(options.count))).transpose()?;
        let (next, units) = listed.unwrap_or_default();
        let units = units.iter().map(|unit| Reply::Array(vec![unit.name.into(), unit.state.into(), unit.order.into()]));
        Ok(Answer::Now(page(next, units.collect())))
    })
}

command! {
    SeatMap {
        name: c"seckill.seatmap",
        summary: c"Returns a bitmap of the seats that are free.",
        complexity: c"O(N) where N is the number of seats",
        since: c"0.3.0",
        mode: Mode::Read,
        is_fast: false,
        ..Description::USUAL
    }
    (key = OneKey)
    |_, host| host.read(&key[0], |key| {
        let bitmap = sale_in(key)?.map(|sale| sale.seat_map()).transpose()?;
        Ok(Answer::Now(bitmap.map(|bytes| Reply::Text(Text::from_vec(bytes))).into()))
    })
}
