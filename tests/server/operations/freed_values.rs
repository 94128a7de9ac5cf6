//! Redis 7.0 expires a key whenever a timer looks it up, even if the module has it open. These tests let keys
//! expire in the midst of the module's work. Under `make test-valgrind`, any touch of a freed value fails them.

use harness::{Client, Cluster, Server, ServerBuilder, wait_until};

use crate::support::steps::{atomically, numbered, prepare, stat, wait_for_stat};

/// Keys expire only when they are looked up, so the module is the one to do it.
fn without_active_expiry(server: &Server) -> Client {
    let mut client = server.client();
    prepare(&mut client, ["DEBUG SET-ACTIVE-EXPIRE 0"]);
    client
}

fn builder() -> ServerBuilder {
    Server::builder().set("hz 1")
}

/// The TTLs to try, since how long the work takes depends on the machine.
fn ttls_ms() -> impl Iterator<Item = u32> {
    [1, 2, 3, 4, 6, 9].into_iter().cycle().take(36)
}

#[test]
fn a_lock_expires_while_it_is_handed_to_its_own_token() {
    // Taking many waiters out of the queue takes long enough for the lease to end meanwhile.
    const WAITERS: usize = 60;
    let cluster = Cluster::start_with(&builder(), 1, 0);
    let mut client = without_active_expiry(cluster.node(0));
    let mut waiters: Vec<_> = (0..WAITERS).map(|_| cluster.client(0)).collect();
    prepare(&mut client, ["SECKILL.LOCK model 600000 TOKEN mine"]);
    let dump = client.call("DUMP model");
    for ttl_ms in ttls_ms() {
        prepare(&mut client, ["DEL lock", "SECKILL.LOCK lock 600000 TOKEN other"]);
        waiters.iter_mut().for_each(|waiter| waiter.send("SECKILL.LOCK lock 600000 TOKEN mine BLOCK 0"));
        wait_for_stat(&mut client, "waiters", WAITERS as i64);
        let ttl_ms = ttl_ms.to_string();
        assert_eq!(
            client.call_args(&[b"RESTORE", &b"lock"[..], ttl_ms.as_bytes(), dump.bytes(), b"REPLACE"]),
            "OK"
        );
        let grants: Vec<_> = waiters.iter_mut().map(Client::read).collect();
        let lock = client.call("SECKILL.INFO lock");
        assert!(!lock.is_nil(), "the waiters were granted a lock that is gone");
        assert_eq!(grants[WAITERS - 1], format!("[mine {}]", lock.field("fence")));
    }
    assert_eq!(stat(&mut client, "contained_panics"), 0);
}

/// Lets the key `doomed` expire while the timer expires the holds of `sale`, which `setup` makes.
fn expire_during_upkeep(server: &Server, setup: &[&str], sale: &str, doomed: &str) {
    let mut client = without_active_expiry(server);
    let purchase = format!("SECKILL.DECR {sale} ORDER o# HOLD 1");
    for ttl_ms in ttls_ms() {
        prepare(&mut client, ["FLUSHALL"].iter().chain(setup));
        prepare(
            &mut client,
            atomically(numbered(400, &purchase).chain([format!("PEXPIRE {doomed} {ttl_ms}")])),
        );
        // Time alone, since a look at the key would expire it.
        std::thread::sleep(std::time::Duration::from_millis(u64::from(ttl_ms) + 10));
        wait_until("the holds or the sale are gone", || {
            let info = client.call(format!("SECKILL.INFO {sale}"));
            info.is_nil() || info.field("available") == "400"
        });
        assert_eq!(client.call(format!("EXISTS {doomed}")), "0");
    }
    assert_eq!(stat(&mut client, "contained_panics"), 0);
}

#[test]
fn a_sale_expires_while_it_looks_for_a_stream_of_its_own_name() {
    let setup = ["SECKILL.CREATE sale 400 STREAM events", "RENAME sale events"];
    expire_during_upkeep(&builder().start(), &setup, "events", "events");
}

#[test]
fn a_sale_or_its_stream_expires_while_events_are_written() {
    let cluster = Cluster::start_with(&builder(), 1, 0);
    for doomed in ["{a}:sale", "{a}:events"] {
        expire_during_upkeep(
            cluster.node(0),
            &["SECKILL.CREATE {a}:sale 400 STREAM {a}:events"],
            "{a}:sale",
            doomed,
        );
    }
}

#[test]
fn a_carts_line_may_be_another_lines_stream() {
    let server = Server::start();
    let mut client = server.client();
    let setup = ["SECKILL.CREATE a 9 STREAM b", "DEL b", "SECKILL.CREATE b 9 STREAM c", "RENAME a c"];
    prepare(&mut client, setup);
    assert_eq!(client.call("SECKILL.MDECR 2 b c 1 1 ORDER o HOLD 600000"), "[OK nil 2]");
    assert_eq!(client.call("SECKILL.MCONFIRM 2 c b o"), "[OK nil 2]");
    assert_eq!(client.call("SECKILL.DECR b LOCK b t").error().split(' ').next(), Some("WRONGTYPE"));
    for sale in ["b", "c"] {
        assert_eq!(client.call(format!("SECKILL.INFO {sale}")).field("backlog"), "2");
    }
}
