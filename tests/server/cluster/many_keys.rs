//! The server routes a command by its first key. Each of the others must be checked all the same.

use harness::{Client, Cluster, Server};

use crate::support::commands::{asking, error_code, in_every_context};
use crate::support::steps::{digest, prepare, shop_user};

/// Every command that takes several keys, written for three.
pub const COMMANDS: [&str; 10] = [
    "SECKILL.MDECR NUMKEYS KEYS 1 1 1 ORDER new",
    "SECKILL.MEXTEND NUMKEYS KEYS held 900000",
    "SECKILL.MAMEND NUMKEYS KEYS held 1 1 1 edit",
    "SECKILL.MCONFIRM NUMKEYS KEYS held",
    "SECKILL.MCANCEL NUMKEYS KEYS unknown",
    "SECKILL.MREFUND NUMKEYS KEYS held",
    "SECKILL.STOCK KEYS",
    "SECKILL.MLOCK NUMKEYS KEYS 900000 TOKEN t ENTRY inner",
    "SECKILL.MRENEW NUMKEYS KEYS t 1200000",
    "SECKILL.MUNLOCK NUMKEYS KEYS t ENTRY inner",
];

pub fn line_for(command: &str, numkeys: &str, keys: &str) -> String {
    command.replace("NUMKEYS", numkeys).replace("KEYS", keys)
}

/// Makes a sale and a lock for each of these prefixes.
fn make_keys(client: &mut Client, prefixes: &[&str]) {
    for prefix in prefixes {
        prepare(
            client,
            [
                format!("SECKILL.CREATE {prefix}:sale 100"),
                format!("SECKILL.DECR {prefix}:sale ORDER held HOLD 600000"),
                format!("SECKILL.LOCK {prefix}:lock 600000 TOKEN t"),
            ],
        );
    }
}

/// Every command, on the sales or the locks of these prefixes.
fn lines(prefixes: [&str; 3]) -> [String; 10] {
    COMMANDS.map(|command| {
        let kind = if command.contains(" t ") { "lock" } else { "sale" };
        line_for(command, "3", &prefixes.map(|prefix| format!("{prefix}:{kind}")).join(" "))
    })
}

const USUAL: [&str; 3] = ["{a}1", "{a}2", "{a}3"];

/// Every command, with a key of the prefix `odd` in each place in turn.
fn lines_with(odd: &str) -> impl Iterator<Item = String> {
    (0..USUAL.len()).flat_map(move |place| {
        let mut prefixes = USUAL;
        prefixes[place] = odd;
        lines(prefixes)
    })
}

#[test]
fn a_key_of_another_slot_is_refused_in_any_place() {
    let cluster = Cluster::start(1);
    let mut client = cluster.client(0);
    make_keys(&mut client, &[&USUAL[..], &["{b}"]].concat());
    let before = digest(cluster.node(0));
    for line in lines_with("{b}").chain(lines_with("{b}absent")) {
        let [alone, in_multi, in_script] = in_every_context(&mut client, &line);
        assert_eq!([error_code(&alone), error_code(&in_multi)], ["CROSSSLOT"; 2], "{line}: {alone}");
        assert!(in_script.is_error(), "{line}: {in_script}");
    }
    assert_eq!(digest(cluster.node(0)), before);
}

#[test]
fn keys_of_another_node_are_redirected_and_never_made_here() {
    let cluster = Cluster::start(2);
    let (owner, other) = (cluster.owner("{a}"), cluster.owner("{b}"));
    assert_ne!(owner, other);
    make_keys(&mut cluster.client(owner), &USUAL);
    let before = digest(cluster.node(owner));
    for line in lines(USUAL) {
        assert_eq!(error_code(&cluster.client(other).call(&line)), "MOVED", "{line}");
    }
    for line in lines_with("{b}") {
        let reply = cluster.client(owner).call(&line);
        assert!(["MOVED", "CROSSSLOT"].contains(&error_code(&reply)), "{line}: {reply}");
    }
    assert_eq!(digest(cluster.node(owner)), before);
}

#[test]
fn keys_on_both_sides_of_a_moving_slot_are_tried_again() {
    let cluster = Cluster::start(2);
    let from = cluster.owner("{a}");
    let (mut source, mut target) = (cluster.client(from), cluster.client(1 - from));
    make_keys(&mut source, &[&USUAL[..], &["{a}ahead", "{a}behind"]].concat());
    let moving = cluster.begin_move("{a}", 1 - from);
    let move_keys = |prefix: &str| {
        assert!(["sale", "lock"].iter().all(|kind| cluster.move_key(moving, &format!("{prefix}:{kind}"))));
    };
    let mut assert_split = |odd| {
        let before = [0, 1].map(|node| digest(cluster.node(node)));
        for line in lines_with(odd) {
            let alone = source.call(&line);
            assert!(["ASK", "TRYAGAIN"].contains(&error_code(&alone)), "{line}: {alone}");
            // Servers differ in whether they refuse it as it is queued, at `EXEC` or inside it.
            let in_multi = format!("{:?}", source.pipeline(["MULTI", &line, "EXEC"]));
            assert!(in_multi.contains("ASK ") || in_multi.contains("TRYAGAIN "), "{line}: {in_multi}");
            assert_eq!(error_code(&asking(&mut target, &line)), "TRYAGAIN", "{line}");
        }
        assert_eq!([0, 1].map(|node| digest(cluster.node(node))), before);
    };
    move_keys("{a}ahead");
    assert_split("{a}ahead");
    USUAL.into_iter().for_each(move_keys);
    assert_split("{a}behind");

    for line in lines(USUAL) {
        assert_eq!(error_code(&source.call(&line)), "ASK", "{line}");
        assert_eq!(error_code(&asking(&mut target, &line)), "", "{line}");
    }
}

#[test]
fn a_user_needs_access_to_the_key_in_every_place() {
    let server = Server::start();
    make_keys(&mut server.client(), &[&USUAL[..], &["hidden", "shown"]].concat());
    let (mut client, before) = (shop_user(&server, "+@all ~{a}* %R~shown:*"), digest(&server));
    let writes_to_shown = lines_with("shown").filter(|line| !line.starts_with("SECKILL.STOCK"));
    for line in lines_with("hidden").chain(writes_to_shown) {
        let [alone, in_multi, in_script] = in_every_context(&mut client, &line);
        assert_eq!([error_code(&alone), error_code(&in_multi)], ["NOPERM"; 2], "{line}: {alone}");
        assert!(in_script.is_error(), "{line}: {in_script}");
    }
    assert_eq!(digest(&server), before);
    prepare(&mut client, lines(USUAL));
    assert_eq!(client.call("SECKILL.STOCK {a}1:absent shown:sale"), "[nil [open 99]]");
}
