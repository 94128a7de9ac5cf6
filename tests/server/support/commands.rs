//! An example of every command, and the ways to send one.

use harness::{Client, Reply};

/// Every command that clients may send, on the key `KEY`.
pub const WRITES: [&str; 25] = [
    "SECKILL.LOCK KEY 60000",
    "SECKILL.UNLOCK KEY token",
    "SECKILL.RENEW KEY token 60000",
    "SECKILL.CREATE KEY 5",
    "SECKILL.ALTER KEY RESUME",
    "SECKILL.RESTOCK KEY 1 delivery",
    "SECKILL.DECR KEY",
    "SECKILL.MDECR 1 KEY 1",
    "SECKILL.CONFIRM KEY order",
    "SECKILL.CANCEL KEY order",
    "SECKILL.REFUND KEY order",
    "SECKILL.EXTEND KEY order 1000",
    "SECKILL.BATCH KEY PURCHASES 1 1 buyer order data",
    "SECKILL.MCONFIRM 1 KEY order",
    "SECKILL.MCANCEL 1 KEY order",
    "SECKILL.MREFUND 1 KEY order",
    "SECKILL.MEXTEND 1 KEY order 1000",
    "SECKILL.AMEND KEY order 1 edit",
    "SECKILL.MAMEND 1 KEY order 1 edit",
    "SECKILL.SETSTOCK KEY 100 1",
    "SECKILL.ADDUNITS KEY row UNITS 1 seat",
    "SECKILL.IMPORT KEY order sold 1",
    "SECKILL.MLOCK 1 KEY 60000",
    "SECKILL.MUNLOCK 1 KEY token",
    "SECKILL.MRENEW 1 KEY token 60000",
];
pub const READS: [&str; 7] = [
    "SECKILL.INFO KEY",
    "SECKILL.ORDER KEY order",
    "SECKILL.BUYER KEY buyer",
    "SECKILL.SCAN KEY 0",
    "SECKILL.STOCK KEY",
    "SECKILL.UNITS KEY 0",
    "SECKILL.SEATMAP KEY",
];

pub fn every_command(key: &str) -> impl Iterator<Item = String> {
    WRITES.iter().chain(&READS).map(move |line| line.replace("KEY", key))
}

/// An error's first word, or "" for any other reply.
pub fn error_code(reply: &Reply) -> &str {
    if reply.is_error() { reply.error().split(' ').next().unwrap_or("") } else { "" }
}

pub fn asking(client: &mut Client, line: impl AsRef<str>) -> Reply {
    assert_eq!(client.call("ASKING"), "OK");
    client.call(line)
}

/// The replies to `line` when it is sent alone, in `MULTI`, and from a script that declares no key.
pub fn in_every_context(client: &mut Client, line: &str) -> [Reply; 3] {
    let alone = client.call(line);
    let transaction = client.pipeline(["MULTI", line, "EXEC"]);
    let in_multi = if transaction[1] == "QUEUED" { &transaction[2][0] } else { &transaction[1] };
    let script = ["EVAL", "return redis.pcall(unpack(ARGV))", "0"];
    let in_script = client.call_args(&script.into_iter().chain(line.split(' ')).collect::<Vec<_>>());
    [alone, in_multi.clone(), in_script]
}
