//! Ways to look into a sample.

use harness::{Client, Reply, wait_until};

/// Checks the fields of a key's `INFO` that `expected` names, each before its value.
#[track_caller]
pub fn assert_info(client: &mut Client, key: &str, expected: &str) {
    let info = client.call(format!("SECKILL.INFO {key}"));
    let found: Vec<_> =
        expected.split(' ').step_by(2).map(|name| format!("{name} {}", info.field(name))).collect();
    assert_eq!(found.join(" "), expected, "{key}");
}

/// The values of these fields, for each of a sale's orders.
pub fn orders(client: &mut Client, key: &str, fields: &[&str]) -> String {
    let describe =
        |order: &Reply| fields.iter().map(|name| order.field(name).to_string()).collect::<Vec<_>>().join(" ");
    client.call(format!("SECKILL.SCAN {key} 0"))[1]
        .items()
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Lets a sale's backlog out, and gives each event without its sale, buyer and times.
pub fn backlog(client: &mut Client, key: &str, count: i64) -> Vec<String> {
    client.call(format!("SECKILL.ALTER {key} STREAM {key}-out"));
    wait_until("the backlog is out", || client.call(format!("XLEN {key}-out")).int() >= count);
    let describe = |entry: &Reply| {
        let is_kept =
            |pair: &&[Reply]| !["sale", "buyer", "at", "deadline"].iter().any(|name| pair[0] == *name);
        let words = entry[1].items().chunks(2).filter(is_kept).flatten().skip(1);
        words.map(Reply::text).collect::<Vec<_>>().join(" ")
    };
    client.call(format!("XRANGE {key}-out - + COUNT {count}")).items().iter().map(describe).collect()
}

#[track_caller]
pub fn assert_replies(client: &mut Client, steps: &[(&str, &str)]) {
    for (command, reply) in steps {
        assert_eq!(client.call(format!("SECKILL.{command}")), *reply, "{command}");
    }
}
