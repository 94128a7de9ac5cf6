//! From a crash to the end of the sale, with the shop's database as the source of `IMPORT`.

use std::collections::BTreeMap;

use harness::{Client, Server};

use super::{assert_refused, assert_stopped};
use crate::support::steps::{numbered, prepare};

const CREATE: &str = "SECKILL.CREATE s 30 LIMIT 2 HOLD 600000 STREAM events";

/// The table that a worker fills: for each order, the arguments of its `IMPORT`.
#[derive(Default)]
struct Table(BTreeMap<String, String>);

impl Table {
    fn read_events(&mut self, client: &mut Client) -> usize {
        let streams = client.call("XREADGROUP GROUP db worker STREAMS events >");
        let entries = if streams.is_nil() { &[] } else { streams[0][1].items() };
        for event in entries.iter().map(|entry| &entry[1]) {
            let [state, quantity, buyer] = ["event", "quantity", "buyer"].map(|name| event.field(name));
            let mut row = format!("{state} {quantity} BUYER {buyer}");
            if state == "held" {
                row += &format!(" DEADLINE {}", event.field("deadline"));
            }
            self.0.insert(event.field("order").text(), row);
        }
        entries.len()
    }

    fn import(&self, client: &mut Client) {
        for (order, row) in &self.0 {
            assert_eq!(client.call(format!("SECKILL.IMPORT s {order} {row}"))[0], "OK", "{order} {row}");
        }
    }

    fn count(&self, state: &str) -> usize {
        self.0.values().filter(|row| row.starts_with(state)).count()
    }
}

fn purchases(count: usize) -> Vec<String> {
    numbered(count, "SECKILL.DECR s 2 BUYER b# ORDER o#").collect()
}

#[test]
fn a_sale_that_is_repaired_from_the_database_sells_each_unit_once() {
    for has_snapshot in [false, true] {
        let (mut server, mut table) = (Server::start(), Table::default());
        let mut client = server.client();
        prepare(&mut client, [CREATE, "XGROUP CREATE events db 0"]);
        prepare(&mut client, purchases(5));
        table.read_events(&mut client);
        if has_snapshot {
            prepare(&mut client, ["SAVE"]);
        }
        prepare(&mut client, purchases(12));
        prepare(&mut client, numbered(8, "SECKILL.CONFIRM s o#"));
        prepare(&mut client, ["SECKILL.REFUND s o0", "SECKILL.CANCEL s o11"]);
        table.read_events(&mut client);

        server.restart();
        let mut client = server.client();
        client.pipeline([CREATE, "XGROUP CREATE events db 0"]);
        assert_stopped(&server);
        assert_refused(&mut client, "SECKILL.CONFIRM s o8");
        // An import that was interrupted is simply run again.
        table.import(&mut client);
        table.import(&mut client);
        assert_eq!(table.read_events(&mut client), 0);
        prepare(&mut client, ["SECKILL.RECOVER"]);

        let resent = client.pipeline(purchases(12));
        assert_eq!([&resent[0], &resent[11]], ["[REFUNDED 10 0]", "[CANCELLED 10 0]"]);
        assert!(resent[1..11].iter().all(|reply| *reply == "[OK 10 0]"), "{resent:?}");
        assert_eq!(client.call("SECKILL.DECR s BUYER b1 ORDER second"), "[LIMIT 10 0]");
        prepare(&mut client, purchases(40));
        prepare(&mut client, numbered(40, "SECKILL.CONFIRM s o#"));
        table.read_events(&mut client);
        assert_eq!([table.count("sold"), table.count("held")], [15, 0]);
        let sale = client.call("SECKILL.INFO s");
        assert_eq!(["sold", "available", "shortfall"].map(|name| sale.field(name).int()), [30, 0, 0]);
    }
}
