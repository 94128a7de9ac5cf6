//! `IMPORT`.

use super::arguments::{Data, Id, Names, OneKey, OrderState, Time, Units};
use super::definition::{Description, Mode, command};
use super::grammar::{Argument, options};
use super::setup::change_stock;
use crate::codec::limits::MAX_ORDER_UNITS;
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Error};
use crate::model::sale::{ImportedOrder, JoinedNames};

options! {
    ImportOptions -> ImportValues {
        buyer: "BUYER" Id("buyer"),
        deadline_ms: "DEADLINE" Time("time"),
        ordered: "ORDERED" Units("quantity", 0),
        data: "DATA" Data("blob"),
        pick: "PICK" Names("pick", MAX_ORDER_UNITS),
    }
}

command! {
    Import {
        name: c"seckill.import",
        summary: c"Makes an order what the shop's database says it is.",
        since: c"0.3.0",
        mode: Mode::Grow,
        ..Description::USUAL
    }
    (key = OneKey, id = Id("order"), state = OrderState("state"), quantity = Units("quantity", 0), options = ImportOptions)
    |engine, host| {
        let ImportValues { buyer, deadline_ms, ordered, data, pick } = options;
        let pick = pick.as_deref().and_then(JoinedNames::list);
        let deadline_ms = deadline_ms.filter(|&deadline_ms| deadline_ms != 0);
        let row = ImportedOrder { id, state, quantity, buyer, deadline_ms, ordered, data, pick };
        row.check()?;
        change_stock(engine, host, key, |sale| Ok((sale.import(&row)?, sale.sale().shortfall() as i64)))
    }
}
