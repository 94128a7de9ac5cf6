//! ACLs hold for every key that a command touches, declared or not.

use harness::{Client, Reply, Server, wait_until};

use crate::support::commands::{READS, WRITES, every_command, in_every_context};
use crate::support::replicas::patient;
use crate::support::steps::prepare;

fn user(server: &Server, rules: &str) -> Client {
    assert_eq!(server.client().call(format!("ACL SETUSER shop reset on >secret {rules}")), "OK");
    let mut client = server.client();
    assert_eq!(client.call("AUTH shop secret"), "OK");
    client
}

/// Redis words its own refusal differently inside a script, and from version to version.
fn is_denied(reply: &Reply) -> bool {
    let wordings = ["NOPERM", "ERR ACL failure in script", "ERR The user executing the script can't"];
    reply.is_error() && wordings.iter().any(|wording| reply.error().starts_with(wording))
}

#[track_caller]
fn assert_denied(server: &Server, client: &mut Client, line: &str) {
    let digest = server.client().call("DEBUG DIGEST");
    for reply in in_every_context(client, line) {
        assert!(is_denied(&reply), "{line}: {reply}");
    }
    assert_eq!(server.client().call("DEBUG DIGEST"), digest, "{line}");
}

#[track_caller]
fn assert_allowed(client: &mut Client, line: &str) {
    for reply in in_every_context(client, line) {
        let is_wrong_key = |error: &str| error.starts_with("WRONGTYPE") || error.contains("named units");
        assert!(!reply.is_error() || is_wrong_key(reply.error()), "{line}: {reply}");
    }
}

fn server_with_a_sale() -> Server {
    let server = Server::start();
    assert_eq!(server.client().call("SECKILL.CREATE sale 100"), "1");
    server
}

#[test]
fn every_command_needs_access_to_its_key() {
    let server = server_with_a_sale();
    let mut client = user(&server, "+@all ~other");
    every_command("sale").for_each(|line| assert_denied(&server, &mut client, &line));
    let mut client = user(&server, "+@all ~sale");
    every_command("sale").for_each(|line| assert_allowed(&mut client, &line));
}

#[test]
fn read_access_allows_only_looking_and_write_access_does_not() {
    let server = server_with_a_sale();
    let mut reader = user(&server, "+@all %R~sale");
    READS.iter().for_each(|line| assert_allowed(&mut reader, &line.replace("KEY", "sale")));
    WRITES.iter().for_each(|line| assert_denied(&server, &mut reader, &line.replace("KEY", "sale")));
    let mut writer = user(&server, "+@all %W~sale");
    READS.iter().for_each(|line| assert_denied(&server, &mut writer, &line.replace("KEY", "sale")));
}

#[test]
fn a_purchase_under_a_lock_needs_to_read_that_lock() {
    let server = server_with_a_sale();
    server.client().pipeline([
        "SECKILL.LOCK lock 600000 TOKEN t",
        "SET plain t",
        "SECKILL.DECR sale ORDER o",
    ]);
    let mut client = user(&server, "+@all ~sale ~absent %W~lock");
    // The refusal must not tell whether the lock exists or whether the token is right.
    for arguments in [
        "sale LOCK lock t",
        "sale LOCK lock x",
        "sale LOCK plain t",
        "sale LOCK free t",
        "absent LOCK lock t",
        "sale ORDER o LOCK lock t",
    ] {
        assert_denied(&server, &mut client, &format!("SECKILL.DECR {arguments}"));
    }
    let mut client = user(&server, "+@all ~sale %R~lock");
    assert_eq!(
        in_every_context(&mut client, "SECKILL.DECR sale LOCK lock t"),
        ["[OK 98 1]", "[OK 97 1]", "[OK 96 1]"]
    );
}

#[test]
fn naming_a_stream_needs_to_write_to_it() {
    let server = server_with_a_sale();
    server.client().pipeline(["XADD existing * field value", "SET string 1"]);
    let mut client = user(&server, "+@all ~sale ~new %R~shown %W~events");
    for stream in ["absent", "existing", "string", "shown"] {
        assert_denied(&server, &mut client, &format!("SECKILL.CREATE new 5 STREAM {stream}"));
        assert_denied(&server, &mut client, &format!("SECKILL.ALTER sale LIMIT 1 STREAM {stream}"));
    }
    assert_allowed(&mut client, "SECKILL.CREATE new 5 STREAM events");
    assert_allowed(&mut client, "SECKILL.ALTER sale STREAM events");
    assert_eq!(client.call_args(&["SECKILL.ALTER", "sale", "STREAM", ""]), "OK");
}

#[test]
fn buyers_need_no_access_to_the_stream() {
    let server = Server::start();
    server.client().call("SECKILL.CREATE sale 5 STREAM events");
    assert_eq!(user(&server, "+seckill.decr ~sale").call("SECKILL.DECR sale"), "[OK 4 1]");
    assert_eq!(server.client().call("XLEN events"), "1");
}

#[test]
fn an_undeclared_key_is_checked_when_the_transaction_runs() {
    let server = server_with_a_sale();
    server.client().call("SECKILL.LOCK lock 600000 TOKEN t");
    let mut client = user(&server, "+@all ~sale ~lock");
    client.pipeline(["MULTI", "SECKILL.DECR sale LOCK lock t"]);
    server.client().call("ACL SETUSER shop resetkeys ~sale");
    assert!(is_denied(&client.call("EXEC")[0]));
}

#[test]
fn a_user_needs_none_of_the_commands_that_the_module_replicates() {
    let server = patient().start();
    let replica = server.start_replica();
    server.client().call("SET counter 5");
    let commands = "+seckill.create +seckill.decr +seckill.lock +seckill.unlock";
    let (mut holder, mut waiter) =
        (user(&server, &format!("{commands} ~*")), user(&server, &format!("{commands} ~*")));
    assert_eq!(holder.call("SECKILL.CREATE sale 5 STREAM events"), "1");
    assert_eq!(holder.pipeline(["SECKILL.DECR sale", "SECKILL.DECR counter"]), ["[OK 4 1]"; 2]);
    holder.call("SECKILL.LOCK lock 600000 TOKEN a");
    waiter.send("SECKILL.LOCK lock 600000 TOKEN b BLOCK 0");
    wait_until("the client waits", || server.client().info_int("seckill", "seckill_waiters") == 1);
    assert_eq!(holder.call("SECKILL.UNLOCK lock a"), "1");
    assert_eq!(waiter.read()[0], "b");
    server.assert_replica_matches(&replica);
}

#[test]
fn a_ban_on_writes_holds_everywhere_and_other_categories_where_a_module_can_set_them() {
    let server = server_with_a_sale();
    let version = server.version().1;
    let mut client = user(&server, "+@all -@write ~*");
    READS.iter().for_each(|line| assert_allowed(&mut client, &line.replace("KEY", "sale")));
    for line in WRITES.map(|line| line.replace("KEY", "sale")) {
        assert!(is_denied(&client.call(&line)), "{line}");
    }

    let mut client = user(&server, "+@read ~*");
    for line in READS.map(|line| line.replace("KEY", "sale")) {
        assert_eq!(is_denied(&client.call(&line)), version < (7, 2), "{line}");
    }

    let has_own_category = server.client().call("ACL CAT").items().iter().any(|name| name == "seckill");
    assert_eq!(has_own_category, version >= (7, 4));
    if has_own_category {
        let mut client = user(&server, "+@seckill +@transaction +eval ~*");
        every_command("sale").for_each(|line| assert_allowed(&mut client, &line));
        let mut client = user(&server, "+@all -@seckill ~*");
        every_command("sale").for_each(|line| assert_denied(&server, &mut client, &line));
    }
}

#[test]
fn the_aof_replays_whatever_the_default_user_may_do_and_its_rights_stay_as_they_were() {
    let builder =
        Server::builder().set("appendonly yes\nappendfsync always\nuser admin on >secret +@all ~* &*");
    let builder = builder.set("lazyfree-lazy-expire yes");
    for rules in ["off", "off +@all ~*", "on nopass +@all ~app:*", "on nopass +@all -seckill.apply ~*"] {
        let mut server = builder.clone().set(format!("user default {rules}")).start();
        let look = |server: &Server, lines: &[&str]| {
            let mut admin = server.client();
            admin.call("AUTH admin secret");
            wait_until("the AOF is loaded", || admin.info_int("persistence", "loading") == 0);
            prepare(&mut admin, lines);
            admin.pipeline(["DEBUG DIGEST", "ACL LIST", "SECKILL.ORDER sale o", "XLEN events"])
        };
        let writes = [
            // The stream expires as the module opens it, and the server then adds its own `UNLINK`.
            "DEBUG SET-ACTIVE-EXPIRE 0",
            "XADD events * old entry",
            "PEXPIRE events 1",
            "DEBUG SLEEP 0.003",
            "SECKILL.CREATE sale 5 STREAM events",
            "SECKILL.DECR sale ORDER o",
            "SET counter 5",
            "SECKILL.MDECR 2 sale counter 1 1",
            "SECKILL.MLOCK 2 a b 600000 TOKEN t",
            "SECKILL.MRENEW 2 a b t 700000",
            "SECKILL.MUNLOCK 2 a b t",
        ];
        let before = look(&server, &writes);
        server.restart();
        assert_eq!(look(&server, &["PING"]), before, "{rules}");
    }
}
