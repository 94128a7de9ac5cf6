//! Shows that the table alone can repair a sale.

use harness::{Client, Server};

use crate::postgres::Postgres;
use crate::{CASES, PHONES};

/// Imports the rows into an empty server, and compares every order.
pub fn rebuild_from_the_table(original: &mut Client, postgres: &Postgres) {
    let server = Server::start();
    let mut copy = server.client();
    for sale in [PHONES, CASES] {
        let stock = original.call(format!("SECKILL.INFO {sale}")).field("stock").int();
        assert_eq!(copy.call(format!("SECKILL.CREATE {sale} {stock}")), "1");
    }
    let commands = postgres.query(include_str!("../../../../../examples/shop/import.sql"));
    for command in commands.lines() {
        assert_eq!(copy.call(command)[0], "OK", "{command}");
        let order = command.split(' ').skip(1).take(2).collect::<Vec<_>>().join(" ");
        let [theirs, ours] = [&mut *original, &mut copy].map(|redis| {
            let map = redis.call(format!("SECKILL.ORDER {order}"));
            ["state", "buyer", "quantity", "deadline", "ordered", "data"].map(|it| map.field(it).to_string())
        });
        assert_eq!(ours, theirs, "{command}");
    }
    for sale in [PHONES, CASES] {
        let [theirs, ours] = [&mut *original, &mut copy].map(|redis| {
            let map = redis.call(format!("SECKILL.INFO {sale}"));
            ["available", "held", "sold"].map(|it| map.field(it).int())
        });
        assert_eq!(ours, theirs, "{sale}");
    }
    println!("SECKILL.IMPORT rebuilt both sales from {} rows.", commands.lines().count());
}
