use conformance::{Driver, Library, Request, Site, Topology};
use harness::Client;
use serde_json::{Value, json};

use crate::support::{
    LOCK, LONG, SALE, check, create_sale, hold, is_free, lock, occupy, release, vacate, wait_for_waiters,
};

pub fn locks(driver: &Driver, topology: Topology) {
    let site = Site::start(topology);
    let (library, mut raw) = (site.library(driver), create_sale(&site, "5"));
    for part in
        [exclusive, reentry, read_write, semaphore, several_keys, guarded_purchase, keep, by_token, mistake]
    {
        part(&library, &mut raw);
        assert!(is_free(&mut raw, LOCK));
    }
    site.assert_no_redirects();
}

fn share<'a>(library: &Library<'a>, holders: u32, wait: u64) -> Request<'a> {
    library.start("lock", json!({"keys": [LOCK], "ttl": LONG, "wait": wait, "shared": holders}))
}

fn fence(note: &Value) -> i64 {
    note["fence"].as_i64().expect("the fence is a number")
}

fn exclusive(library: &Library, raw: &mut Client) {
    let first = lock(library, LOCK, LONG);
    let grant = first.note("held");
    assert_eq!(raw.call(format!("SECKILL.INFO {LOCK}")).field("fence").int(), fence(&grant));
    let info = check!(library, "lockinfo" {"key": LOCK} => {
        "token": grant["token"], "fence": grant["fence"], "entries": 1, "waiters": 0, "mode": "exclusive", "holders": 1,
    });
    assert!(info["ttl"].as_u64().is_some_and(|ttl| (LONG / 2..=LONG).contains(&ttl)), "{info}");
    assert!(info["watchdog"].as_u64().is_some_and(|left| left > 0), "{info}");

    for wait in [0, 200] {
        check!(library, "lock" {"keys": [LOCK], "ttl": LONG, "wait": wait} => false);
    }
    wait_for_waiters(raw, LOCK, 0);
    let second = lock(library, LOCK, LONG);
    wait_for_waiters(raw, LOCK, 1);
    release(&first);
    let next = second.note("held");
    assert!(fence(&next) > fence(&grant) && next["token"] != grant["token"], "{grant} and then {next}");
    release(&second);
    check!(library, "lockinfo" {"key": LOCK} => null);
}

fn reentry(library: &Library, raw: &mut Client) {
    let holder = lock(library, LOCK, LONG);
    let grant = holder.note("held");
    for _ in 0..2 {
        holder.tell("reenter");
        assert_eq!(fence(&holder.note("reentered")), fence(&grant));
        assert!(!is_free(raw, LOCK), "leaving the inner entry freed the lock");
    }
    release(&holder);
}

fn read_write(library: &Library, raw: &mut Client) {
    let readers = [share(library, 0, 0), share(library, 0, 0)];
    readers.iter().for_each(|reader| drop(reader.note("held")));
    check!(library, "lockinfo" {"key": LOCK} => {"mode": "shared", "holders": 2});
    readers[0].tell("reenter");
    readers[0].note("reentered");
    let writer = lock(library, LOCK, LONG);
    wait_for_waiters(raw, LOCK, 1);
    readers.iter().for_each(release);
    writer.note("held");
    assert_eq!(share(library, 0, 0).result(), false);
    release(&writer);
}

fn semaphore(library: &Library, raw: &mut Client) {
    let holders = [share(library, 2, 0), share(library, 2, 0)];
    holders.iter().for_each(|holder| drop(holder.note("held")));
    let third = share(library, 2, LONG);
    wait_for_waiters(raw, LOCK, 1);
    release(&holders[0]);
    third.note("held");
    release(&holders[1]);
    release(&third);
}

fn several_keys(library: &Library, raw: &mut Client) {
    let other = "{b}other";
    occupy(raw, other);
    check!(library, "lock" {"keys": [LOCK, other], "ttl": LONG, "wait": 0} => false);
    assert!(is_free(raw, LOCK));
    let both = library.start("lock", json!({"keys": [LOCK, other], "ttl": LONG, "wait": LONG}));
    wait_for_waiters(raw, other, 1);
    vacate(raw, other);
    let grant = both.note("held");
    for key in [LOCK, other] {
        check!(library, "lockinfo" {"key": key} => {"token": grant["token"], "fence": grant["fence"]});
    }
    both.tell("reenter");
    both.note("reentered");
    release(&both);
    assert!(is_free(raw, other));
}

fn guarded_purchase(library: &Library, _: &mut Client) {
    let holder = lock(library, LOCK, LONG);
    let guard = json!({"key": LOCK, "token": holder.note("held")["token"]});
    check!(library, "buy" {"key": SALE, "quantity": 2, "lock": guard} => {"status": "OK", "available": 3, "taken": 2});
    release(&holder);
    check!(library, "buy" {"key": SALE, "quantity": 1, "lock": guard} => {"status": "NOTOWNER"});
}

fn keep(library: &Library, raw: &mut Client) {
    let job = library.start("lock", json!({"keys": [LOCK], "ttl": LONG, "wait": 0, "keep": 3 * LONG}));
    release(&job);
    check!(library, "lockinfo" {"key": LOCK} => {"token": null});
    assert!(raw.call(format!("PTTL {LOCK}")).int() > 2 * LONG as i64);
    check!(library, "lock" {"keys": [LOCK], "ttl": LONG, "wait": 0} => false);
    raw.call(format!("DEL {LOCK}"));
}

fn by_token(library: &Library, raw: &mut Client) {
    for keys in [vec![LOCK], vec![LOCK, "{b}other"]] {
        let take = format!("SECKILL.MLOCK {} {} {LONG} TOKEN theirs", keys.len(), keys.join(" "));
        assert_eq!(raw.call(take)[0], "theirs");
        check!(library, "renew" {"keys": keys, "token": "wrong", "ttl": 3 * LONG} => false);
        check!(library, "renew" {"keys": keys, "token": "theirs", "ttl": 3 * LONG} => true);
        assert!(raw.call(format!("PTTL {LOCK}")).int() > 2 * LONG as i64);
        check!(library, "lockinfo" {"key": LOCK} => {"watchdog": null});
        check!(library, "unlock" {"keys": keys, "token": "wrong"} => false);
        check!(library, "unlock" {"keys": keys, "token": "theirs"} => true);
        assert!(keys.iter().all(|key| is_free(raw, key)));
    }
}

fn mistake(library: &Library, raw: &mut Client) {
    raw.call("HSET {b}hash field value");
    assert!(lock(library, "{b}hash", LONG).failure("failed").message.contains("WRONGTYPE"));
    release(&hold(library, LOCK, LONG));
}
