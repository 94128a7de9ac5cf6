//! A cart's lines stay together through races and crashes, as do the keys of an `MLOCK`.

use std::{fs, thread};

use harness::{Client, Reply, Server};

use crate::support::Pair;

const CARTS: usize = 1000;

/// The states of a cart's three lines, read at one instant.
fn states(client: &mut Client, cart: usize) -> Vec<String> {
    let [a, b, c] = ["a", "b", "c"].map(|key| format!("SECKILL.ORDER {key} o{cart}"));
    let orders = &client.pipeline(["MULTI", &a, &b, &c, "EXEC"])[4];
    orders.items().iter().map(|order| order.field("state").text()).collect()
}

#[test]
fn a_payment_that_races_a_timeout_job_splits_no_cart() {
    let mut pair = Pair::start();
    pair.play(&format!(
        "SECKILL.CREATE a {CARTS} ; SECKILL.CREATE b {CARTS} ; SECKILL.CREATE c {CARTS}
         times {CARTS} SECKILL.MDECR 3 a b c 1 1 1 ORDER o# HOLD 600000
         replica: SECKILL.INFO c => {{held {CARTS}}}"
    ));
    let (mut payer, mut job, mut on_replica) = (pair.client(), pair.client(), pair.replica.client());
    for cart in 1..=CARTS {
        let mut racers = [(&mut payer, "MCONFIRM 3 a b c"), (&mut job, "MCANCEL 3 c b a")];
        racers.rotate_left(cart % 2);
        racers.iter_mut().for_each(|(client, command)| client.send(format!("SECKILL.{command} o{cart}")));
        // This is what a failover at this moment would leave.
        let lines = states(&mut on_replica, cart);
        assert!(lines.iter().all(|state| *state == lines[0]), "the replica has cart {cart} as {lines:?}");

        let replies = [payer.read(), job.read()];
        let state = if replies == ["[OK nil 3]", "[SOLD c 0]"] { "sold" } else { "cancelled" };
        assert!(state == "sold" || replies == ["[CANCELLED a 0]", "[OK nil 3]"], "{replies:?}");
        assert_eq!(states(&mut payer, cart), [state; 3]);
    }
}

#[test]
fn a_payment_that_races_the_deadline_splits_no_cart() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE a 999 ; SECKILL.CREATE b 999 ; SECKILL.CREATE c 999");
    let mut client = pair.client();
    let paid: Vec<_> = (0..200)
        .map(|cart| {
            client.call(format!("SECKILL.MDECR 3 a b c 1 1 1 ORDER o{cart} HOLD 2"));
            thread::sleep(std::time::Duration::from_micros(cart % 25 * 100));
            client.call(format!("SECKILL.MCONFIRM 3 a b c o{cart}"))[0] == "OK"
        })
        .collect();
    pair.play("SECKILL.INFO a ; SECKILL.INFO b ; SECKILL.INFO c ..> [{held 0} {held 0} {held 0}]");
    for (cart, is_paid) in paid.into_iter().enumerate() {
        assert_eq!(states(&mut client, cart), [if is_paid { "sold" } else { "expired" }; 3]);
    }
}

/// Each of these but the first few changes several keys, or several orders.
const WRITES: [&str; 18] = [
    "SET counter 9",
    "SECKILL.CREATE s 6 STREAM out",
    "SECKILL.CREATE t 6",
    "SECKILL.MDECR 2 t counter 1 1",
    "SECKILL.MDECR 2 s t 2 2 ORDER o HOLD 600000 DATA d",
    "SECKILL.MEXTEND 2 s t o 900000",
    "SECKILL.MAMEND 2 s t o 1 -1 edit",
    "SECKILL.MCONFIRM 2 s t o",
    "SECKILL.MDECR 2 s t 1 1 ORDER p HOLD 600000",
    "SECKILL.BATCH s QUEUE PURCHASES 4 2 b b1 d 1 b q1 d 1 b q2 d 2 b q3 d",
    "SECKILL.MCANCEL 2 t s p",
    "SECKILL.MREFUND 2 s t o",
    "SECKILL.MLOCK 2 l m 600000 TOKEN a SHARED 0",
    "SECKILL.MLOCK 3 l m n 600000 TOKEN b SHARED 0",
    "SECKILL.MRENEW 2 l m a 900000",
    "SECKILL.MUNLOCK 3 l m n b",
    "SECKILL.MLOCK 2 x y 600000 TOKEN c",
    "SECKILL.MUNLOCK 2 x y c KEEP 600000",
];

#[test]
fn an_aof_that_is_cut_anywhere_has_all_of_a_command_or_none() {
    let builder = Server::builder().set("appendonly yes\nappendfsync no");
    let server = builder.clone().start();
    let path = server.dir().join("appendonlydir/appendonly.aof.1.incr.aof");
    let mut client = server.client();
    let look = |client: &mut Client| client.pipeline(["DEBUG DIGEST", "PEXPIRETIME l", "PEXPIRETIME m"]);

    // The length of the file after each command, and the data then.
    let mut history: Vec<(usize, Vec<Reply>)> = vec![(0, look(&mut client))];
    for write in WRITES {
        assert!(!client.call(write).is_error(), "{write}");
        let data = look(&mut client);
        assert_ne!(data, history[history.len() - 1].1, "{write} changed nothing");
        history.push((fs::read(&path).unwrap().len(), data));
    }

    let aof = fs::read(&path).unwrap();
    let command_ends = (1..=aof.len()).filter(|&end| aof.get(end).is_none_or(|&next| next == b'*'));
    for cut in command_ends.flat_map(|end| [end - 1, end]) {
        let restarted = builder.clone().file("appendonly.aof", &aof[..cut]).start();
        let (_, expected) = history.iter().rfind(|(length, _)| *length <= cut).unwrap();
        assert_eq!(look(&mut restarted.client()), *expected, "after {}", aof[..cut].escape_ascii());
    }
}
