//! `DRAW`.

use std::collections::HashSet;

use harness::{Client, Reply};
use sha2::{Digest, Sha256};

use crate::support::{Pair, play, play_every_way};

const BUYERS: usize = 100;
const WINNERS: usize = 10;

/// Each of 100 buyers enters order `a`, and then each enters order `b`.
const ENTRIES: &str = "
    SECKILL.CREATE s 10 LIMIT 2 START 4102444800000 DRAW STREAM out
    times 100 SECKILL.DECR s BUYER buyer# ORDER a# QUEUE => [QUEUED 10 0]
    times 100 SECKILL.DECR s BUYER buyer# ORDER b# QUEUE => [QUEUED 10 0]
";

fn from_hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}

/// The orders that have been sold, by their events, and then those that wait, by their positions.
fn turns(client: &mut Client) -> Vec<String> {
    let [entries, scan] =
        ["XRANGE out - +", "SECKILL.SCAN s 0 STATE queued COUNT 1000"].map(|line| client.call(line));
    let mut waiting: Vec<_> = scan[1].items().iter().collect();
    waiting.sort_by_key(|order| order.field("position").int());
    assert!(waiting.iter().map(|order| order.field("position").int()).eq(1..=waiting.len() as i64));
    let sold = entries.items().iter().map(|entry| &entry[1]).filter(|event| event.field("event") == "sold");
    sold.chain(waiting).map(|order| order.field("order").text()).collect()
}

/// Checks the seed against the commitment, as any buyer can, and gives the ranking of `ENTRIES` that follows.
fn ranking(client: &mut Client) -> Vec<String> {
    let info = client.call("SECKILL.INFO s");
    let [seed, commitment] = ["seed", "commitment"].map(|name| from_hex(&info.field(name).text()));
    assert_eq!((seed.len(), Sha256::digest(&seed).to_vec()), (32, commitment));
    let mut buyers: Vec<_> = (1..=BUYERS).collect();
    buyers
        .sort_by_key(|n| Sha256::digest([&seed[..], format!("buyer{n}").as_bytes()].concat())[..8].to_vec());
    buyers.iter().flat_map(|n| [format!("a{n}"), format!("b{n}")]).collect()
}

/// The draw of `ENTRIES` has been made, once, under the commitment that was shown before it.
fn assert_drawn(pair: &mut Pair) {
    pair.play(&format!(
        "replica: SECKILL.INFO s ..> {{sold {WINNERS} commitment $commitment}}
         XLEN out => {}",
        2 * BUYERS + WINNERS
    ));
    for mut client in [pair.client(), pair.replica.client()] {
        assert_eq!(turns(&mut client), ranking(&mut client));
    }
}

#[test]
fn start_makes_a_draw_that_anyone_can_check_with_no_client_calling() {
    let mut pair = Pair::start();
    pair.play(ENTRIES);
    pair.play(
        "SECKILL.INFO s => {state notstarted available 10 queue 200 commitment $commitment seed nil}
         clock 50 => $start
         SECKILL.ALTER s START $start",
    );
    assert_drawn(&mut pair);
}

#[test]
fn a_draw_needs_a_limit_and_a_start_to_come_and_is_set_once() {
    play_every_way(
        "SECKILL.CREATE s 1 START 4102444800000 DRAW ~> ERR LIMIT
         SECKILL.CREATE s 1 LIMIT 1 DRAW ~> ERR START
         SECKILL.CREATE s 1 LIMIT 1 START 1000000000000 DRAW STREAM out ~> ERR START
         SECKILL.CREATE s 1 LIMIT 1 START 4102444800000 => 1
         SECKILL.ALTER s DRAW LIMIT 0 ~> ERR LIMIT
         SECKILL.ALTER s DRAW START 0 ~> ERR START
         SECKILL.ALTER s DRAW => OK
         SECKILL.INFO s => {commitment $commitment seed nil}
         SECKILL.ALTER s DRAW 0 ~> ERR
         SECKILL.ALTER s PAUSE LIMIT 0 ~> ERR LIMIT
         SECKILL.ALTER s DRAW LIMIT 2 => OK
         SECKILL.CREATE s 1 LIMIT 1 START 4102444800000 DRAW ~> 0
         SECKILL.INFO s => {limit 2 commitment $commitment seed nil}

         SECKILL.ALTER s START 0 => OK
         SECKILL.INFO s => {commitment $commitment seed $seed}
         SECKILL.CREATE s 1 LIMIT 1 START 1000000000000 DRAW ~> 0
         SECKILL.ALTER s LIMIT 0 => OK
         SECKILL.ALTER s DRAW => OK
         SECKILL.ALTER s LIMIT 1 START 4102444800000 DRAW => OK
         SECKILL.DECR s BUYER b ORDER o QUEUE ~> [NOTSTARTED 1 0]
         replica: SECKILL.INFO s => {commitment $commitment seed $seed}",
    );
}

#[test]
fn before_the_draw_pause_and_limit_apply_and_maxqueue_does_not() {
    play_every_way(
        "SECKILL.CREATE s 1 LIMIT 2 MAXQUEUE 1 START 4102444800000 DRAW
         SECKILL.DECR s BUYER a ORDER a ~> [NOTSTARTED 1 0]
         SECKILL.MDECR 1 s 1 BUYER a ORDER a ~> [NOTSTARTED s 0]
         SECKILL.DECR s BUYER a ORDER a QUEUE => [QUEUED 1 0]
         SECKILL.DECR s BUYER a ORDER a => [QUEUED 1 0]
         SECKILL.BATCH s QUEUE PURCHASES 3  1 b b ''  1 c c ''  1 d d '' \
             => [[QUEUED 1 0] [QUEUED 1 0] [QUEUED 1 0]]
         SECKILL.DECR s 2 BUYER a ORDER more QUEUE ~> [LIMIT 1 0]
         SECKILL.CANCEL s d => [OK 0]
         SECKILL.ALTER s PAUSE
         SECKILL.DECR s BUYER e ORDER e QUEUE ~> [PAUSED 1 0]
         SECKILL.ORDER s a => {state queued position nil}

         // A pause keeps the winners waiting, and not the draw.
         SECKILL.ALTER s START 0
         SECKILL.ORDER s a => {state queued position 1..3}
         SECKILL.ALTER s RESUME
         SECKILL.INFO s => {sold 1 queue 2}
         SECKILL.DECR s BUYER e ORDER e QUEUE ~> [FULL 0 0]",
    );
}

#[test]
fn entries_go_behind_earlier_orders_and_ahead_of_later_ones() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 0 LIMIT 2 STREAM out ; times 5 SECKILL.DECR s BUYER early# ORDER early# QUEUE
         SECKILL.ALTER s START 4102444800000 DRAW ; SECKILL.RESTOCK s 10 r",
    );
    pair.play(ENTRIES);
    pair.play(
        "SECKILL.ORDER s early1 => {position nil}
         SECKILL.ALTER s START 0 ; times 5 SECKILL.DECR s BUYER later# ORDER later# QUEUE ; DEBUG RELOAD",
    );
    let mut client = pair.client();
    let five = |name: &str| (1..=5).map(|n| format!("{name}{n}")).collect::<Vec<_>>();
    assert_eq!(turns(&mut client), [five("early"), ranking(&mut client), five("later")].concat());
}

#[test]
fn the_draw_comes_before_any_other_write_from_start_on() {
    let mut pair = Pair::start();
    for write in [
        "DECR s BUYER latecomer ORDER latecomer QUEUE",
        "BATCH s QUEUE PURCHASES 1 1 latecomer latecomer ''",
        "MDECR 1 s 1 BUYER latecomer",
        "CANCEL s a1",
        "MREFUND 1 s a1",
        "RESTOCK s 1 r",
        "SETSTOCK s 20 1",
        "ALTER s START 4102444800000",
        "ALTER s LIMIT 0",
    ] {
        pair.play(
            "FLUSHALL ; SECKILL.CREATE s 0 LIMIT 1 START 4102444800000 DRAW
             times 20 SECKILL.DECR s BUYER buyer# ORDER a# QUEUE
             events",
        );
        let start_ms = pair.client().now_ms() + 20;
        pair.play(&format!(
            "SECKILL.ALTER s START {start_ms} ; DEBUG SLEEP 0.025 ; SECKILL.{write} ; SECKILL.INFO s \
                 => [OK OK _ {{seed $seed{start_ms}}}]
             SECKILL.ORDER s latecomer => {}",
            if write.contains("QUEUE") { "{position 21}" } else { "nil" }
        ));
        assert_eq!(pair.text(&format!("seed{start_ms}")).len(), 64, "{write}");
    }
}

#[test]
fn the_draw_is_one_write_with_one_keyspace_event() {
    play(
        "SECKILL.CREATE s 0 LIMIT 1 START 4102444800000 DRAW STREAM out
         times 3000 SECKILL.DECR s BUYER buyer# ORDER o# QUEUE
         events
         clock 50 => $start
         SECKILL.ALTER s START $start
         replica: SECKILL.ORDER s o1 ..> {position 1..3000}
         SECKILL.ALTER s START 0
         events => [seckill.alter:s seckill.alter:s seckill.draw:s]
         XLEN out => 3000",
    );
}

#[test]
fn a_restart_or_a_failover_around_start_gives_the_same_draw() {
    for upheaval in ["restart", "rewrite\nrestart", "failover"] {
        let mut pair = Pair::with("appendonly yes\nappendfsync always\naof-use-rdb-preamble no");
        pair.play(ENTRIES);
        // The pause has START pass while the old server can write nothing.
        pair.play(&format!(
            "SECKILL.INFO s => {{commitment $commitment}}
             {upheaval}
             SECKILL.INFO s => {{commitment $commitment seed nil}}
             clock 100 => $start
             SECKILL.ALTER s START $start ; CLIENT PAUSE 600000 WRITE
             until $start
             {upheaval}"
        ));
        assert_drawn(&mut pair);
        pair.play(upheaval);
        assert_drawn(&mut pair);
    }
}

#[test]
fn a_draw_that_a_failover_lost_is_made_again_alike() {
    let mut pair = Pair::start();
    pair.play(ENTRIES);
    pair.play(
        "replica: REPLICAOF NO ONE
         SECKILL.ALTER s START 0",
    );
    let (mut old, mut new) = (pair.client(), pair.replica.client());
    assert_eq!(new.call("SECKILL.ALTER s START 0"), "OK");
    assert_eq!(turns(&mut new), turns(&mut old));
    new.call(format!("REPLICAOF 127.0.0.1 {}", pair.primary.port()));
}

#[test]
fn every_draw_has_a_seed_of_its_own_also_after_a_restart() {
    let mut pair = Pair::start();
    let mut commitments = HashSet::new();
    for upheaval in ["restart", "restart", "failover"] {
        pair.play(&format!(
            "{upheaval}\nFLUSHALL ; times 20 SECKILL.CREATE s# 1 LIMIT 1 START 4102444800000 DRAW"
        ));
        let sales = pair.client().pipeline((1..=20).map(|n| format!("SECKILL.INFO s{n}")));
        commitments.extend(sales.iter().map(|sale| sale.field("commitment").text()));
    }
    assert_eq!(commitments.len(), 60);
}

fn flatten(reply: &Reply) -> Vec<u8> {
    match reply {
        Reply::Array(items) | Reply::Map(items) => items.iter().flat_map(flatten).collect(),
        Reply::Text(bytes) => bytes.clone(),
        other => other.to_string().into_bytes(),
    }
}

#[test]
fn nothing_shows_the_seed_or_the_ranking_before_the_draw() {
    let mut pair = Pair::with(
        "loglevel debug\nslowlog-log-slower-than 0\nslowlog-max-len 1000\nnotify-keyspace-events AKE",
    );
    let (mut client, mut subscriber) = (pair.client(), pair.client());
    subscriber.call("PSUBSCRIBE *");
    pair.play(ENTRIES);
    pair.play("DEBUG RELOAD\nreplica: SECKILL.INFO s => {queue 200 seed nil}");

    let arrivals: Vec<_> =
        ["a", "b"].iter().flat_map(|order| (1..=BUYERS).map(move |n| format!("{order}{n}"))).collect();
    let [scan, entries] =
        ["SECKILL.SCAN s 0 STATE queued COUNT 1000", "XRANGE out - +"].map(|line| client.call(line));
    assert!(scan[1].items().iter().map(|order| order.field("order").text()).eq(arrivals.clone()));
    assert!(scan[1].items().iter().all(|order| order.field("position").is_nil()));
    assert!(entries.items().iter().map(|entry| entry[1].field("order").text()).eq(arrivals));

    let questions = [
        "SECKILL.INFO s",
        "SECKILL.BUYER s buyer1",
        "SECKILL.STOCK s",
        "SECKILL.ALTER s LIMIT 0",
        "SECKILL.ALTER s DRAW",
        "SECKILL.DECR s BUYER buyer1 ORDER a1 QUEUE",
        "SLOWLOG GET 1000",
        "INFO everything",
    ];
    let mut shown = [scan, entries].into_iter().chain(client.pipeline(questions)).collect::<Vec<_>>();
    subscriber.send("PING");
    shown.extend(std::iter::repeat_with(|| subscriber.read()).take_while(|message| message[0] == "pmessage"));
    let mut shown = flatten(&Reply::Array(shown));
    for server in [&pair.primary, &pair.replica] {
        shown.extend(std::fs::read(server.dir().join("server.log")).unwrap());
    }

    pair.play("SECKILL.ALTER s START 0\nSECKILL.INFO s => {seed $seed commitment $commitment}");
    let is_shown = |secret: &[u8]| shown.windows(secret.len()).any(|window| window == secret);
    assert!(is_shown(pair.text("commitment").as_bytes()));
    let hex = &pair.text("seed")[..16];
    let bytes = from_hex(hex);
    for form in [
        hex.into(),
        hex.to_uppercase(),
        bytes.escape_ascii().to_string(),
        format!("{bytes:?}").replace(']', ""),
    ] {
        assert!(!is_shown(form.as_bytes()), "{form}");
    }
    assert!(!is_shown(&bytes));
}
