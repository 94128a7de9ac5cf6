//! Rights that come from an ACL selector, and rights that are taken away in mid-wait.

use harness::Server;

use crate::support::commands::{error_code, in_every_context};
use crate::support::steps::{digest, only_reply, prepare, shop_user, waiting};

/// The commands that name a key which they do not declare: `extra`.
const UNDECLARED: [(&str, &str); 3] = [
    ("+seckill.create", "SECKILL.CREATE sale:new 5 STREAM extra"),
    ("+seckill.alter", "SECKILL.ALTER sale STREAM extra"),
    ("+seckill.decr", "SECKILL.DECR sale LOCK extra t"),
];

/// Checks each of those commands under `rules`, in which `COMMAND` stands for the right to run it.
fn assert_answered_with(code: &str, rules: &str) {
    let server = Server::start();
    for (right, line) in UNDECLARED {
        prepare(&mut server.client(), ["FLUSHALL", "SECKILL.CREATE sale 9"]);
        let before = digest(&server);
        let mut client =
            shop_user(&server, &format!("+multi +exec +eval {}", rules.replace("COMMAND", right)));
        for reply in in_every_context(&mut client, line) {
            assert_eq!(error_code(&reply), code, "{rules}: {line}: {reply}");
        }
        assert!(code.is_empty() || digest(&server) == before, "{rules}: {line}");
    }
}

#[test]
fn a_selector_for_other_commands_gives_no_right_to_an_undeclared_key() {
    assert_answered_with("NOPERM", "COMMAND ~sale* (+expire ~extra)");
    assert_answered_with("NOPERM", "~extra (COMMAND ~sale*)");
    assert_answered_with("NOPERM", "COMMAND ~sale* (+xadd +get ~extra)");
}

#[test]
fn one_selector_with_the_command_and_the_key_is_enough() {
    assert_answered_with("", "COMMAND ~sale* ~extra");
    assert_answered_with("", "(COMMAND ~sale* ~extra)");
    assert_answered_with("", "(+expire ~extra) (COMMAND ~sale* ~extra)");
}

/// The user loses a right while `line` waits for the lock `b`, which then goes to the waiter behind.
fn assert_not_granted_after(line: &str, changes: &[&str]) {
    let server = Server::start();
    let mut admin = server.client();
    for (change, release) in
        changes.iter().flat_map(|it| [(it, "SECKILL.UNLOCK b first"), (it, "PEXPIRE b 1")])
    {
        prepare(&mut admin, ["FLUSHALL", "SECKILL.LOCK b 600000 TOKEN first"]);
        let mut revoked = waiting(&server, shop_user(&server, "+@all ~*"), line);
        let mut next = waiting(&server, server.client(), "SECKILL.LOCK b 600000 TOKEN next BLOCK 0");
        prepare(&mut admin, [&format!("ACL SETUSER shop {change}"), release]);
        let reply = only_reply(&mut revoked);
        assert_eq!(error_code(&reply), "NOPERM", "{change}: {reply}");
        assert_eq!(only_reply(&mut next)[0], "next");
        assert_eq!(admin.call("KEYS *"), "[b]");
    }
}

#[test]
fn a_waiter_who_has_lost_the_right_is_not_granted() {
    assert_not_granted_after(
        "SECKILL.LOCK b 600000 BLOCK 0",
        &["resetkeys", "resetkeys %R~b", "-seckill.lock", "resetkeys (+expire ~b)"],
    );
}

#[test]
fn a_waiter_for_several_locks_needs_the_right_to_each() {
    assert_not_granted_after(
        "SECKILL.MLOCK 3 a b c 600000 BLOCK 0",
        &["resetkeys ~b ~c", "resetkeys ~a ~c", "resetkeys ~a ~b", "-seckill.mlock"],
    );
}

#[test]
fn a_waiter_who_still_has_the_right_is_granted() {
    let server = Server::start();
    let mut admin = server.client();
    prepare(&mut admin, ["SECKILL.LOCK b 600000 TOKEN first"]);
    let mut waiter =
        waiting(&server, shop_user(&server, "+@all ~*"), "SECKILL.LOCK b 600000 TOKEN t BLOCK 0");
    prepare(
        &mut admin,
        ["ACL SETUSER shop resetkeys -@all +echo (+seckill.lock ~b)", "SECKILL.UNLOCK b first"],
    );
    assert_eq!(only_reply(&mut waiter)[0], "t");
}

#[test]
fn a_waiter_whose_user_is_deleted_is_not_granted() {
    let server = Server::start();
    let mut admin = server.client();
    prepare(&mut admin, ["SECKILL.LOCK b 600000 TOKEN first"]);
    let mut deleted = waiting(&server, shop_user(&server, "+@all ~*"), "SECKILL.LOCK b 600000 BLOCK 0");
    let mut next = waiting(&server, server.client(), "SECKILL.LOCK b 600000 TOKEN next BLOCK 0");
    prepare(&mut admin, ["SECKILL.UNLOCK b first", "ACL DELUSER shop"]);
    assert_eq!(only_reply(&mut next)[0], "next");
    assert!(!deleted.try_read().is_ok_and(|reply| !reply.is_error()));
}
