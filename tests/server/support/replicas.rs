//! Steps with replicas. A frozen one stays online and acknowledges nothing, so a reply stays held for as long as
//! a test likes.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use harness::{Client, Reply, Server, ServerBuilder, wait_for, wait_until};

use super::commands::error_code;
use super::steps::{prepare, stat, wait_for_stat};

/// Servers with none of the module's settings.
pub fn defaults() -> ServerBuilder {
    // With these, every server links a replica in a tenth of a second rather than a whole one.
    Server::builder().set("repl-diskless-sync no\nrepl-diskless-load on-empty-db\nhz 50")
}

/// The same, but a reply and a missing replica are waited for longer than any test runs.
pub fn patient() -> ServerBuilder {
    defaults().set("seckill.wait-timeout 3600000\nseckill.replica-grace 3600000")
}

/// A primary with a replica in step, and the sale `s` of 10 units, whose stream is `{s}:events`.
pub fn pair_in_step(builder: ServerBuilder) -> (Server, Server, Client) {
    let (primary, replica) = (builder.clone().start(), builder.start());
    follow(&replica, &primary);
    let mut client = primary.client();
    resend(&mut client, "SECKILL.CREATE s 10 STREAM {s}:events");
    bring_in_step(&primary, 1);
    (primary, replica, client)
}

pub fn follow(replica: &Server, primary: &Server) {
    prepare(&mut replica.client(), [format!("REPLICAOF 127.0.0.1 {}", primary.port())]);
    wait_until_online(primary, replica);
}

/// Writes until that many replicas are in step, since it is a write that asks them.
#[track_caller]
pub fn bring_in_step(primary: &Server, replicas: i64) {
    let mut client = primary.client();
    wait_until("the replicas are in step", || {
        client.pipeline(["SECKILL.CREATE {s}:probe 0", "SECKILL.ALTER {s}:probe RESUME"]);
        stat(&mut client, "replicas_in_step") == replicas
    });
}

/// The replica stays as it is, as behind a broken network, while the primary goes on.
pub fn cut_link(primary: &Server, replica: &Server) {
    primary.wait_for_replica(replica);
    prepare(&mut primary.client(), ["ACL SETUSER default -psync -sync", "CLIENT KILL TYPE replica"]);
}

pub fn mend_link(primary: &Server, replica: &Server) {
    // Not `SYNC`, which the replica falls back on, and after which it never acknowledges.
    prepare(&mut primary.client(), ["ACL SETUSER default +psync"]);
    wait_until_online(primary, replica);
}

pub fn promote(replica: &Server) -> Client {
    let mut client = replica.client();
    assert_eq!(client.call("REPLICAOF NO ONE"), "OK");
    client
}

/// Sends `line` again while the server waits for replicas, as a client library does.
#[track_caller]
pub fn resend(client: &mut Client, line: &str) -> Reply {
    wait_for(&format!("{line} is answered"), || {
        Some(client.call(line)).filter(|reply| !["NOREPLICAS", "UNREPLICATED"].contains(&error_code(reply)))
    })
}

/// `selling`, `replicas_in_step` and `replicas_missing`.
pub fn standing(client: &mut Client) -> [i64; 3] {
    ["selling", "replicas_in_step", "replicas_missing"].map(|name| stat(client, name))
}

/// Starts a replica, and waits until `primary` counts on it.
pub fn replica_of(primary: &Server, builder: ServerBuilder) -> Server {
    let replica = builder.set(format!("replicaof 127.0.0.1 {}", primary.port())).start();
    wait_until_online(primary, &replica);
    replica
}

pub fn wait_until_online(primary: &Server, replica: &Server) {
    let (mut client, online) = (primary.client(), format!("port={},state=online", replica.port()));
    wait_until("the replica is online", || client.call("INFO replication").text().contains(&online));
    primary.wait_for_replica(replica);
}

pub const AWAITING: &str = "replies_awaiting_replicas";

/// Sends `line` on a new connection, and returns once its reply is held.
#[track_caller]
pub fn held(server: &Server, line: &str) -> Client {
    held_on(server, server.client(), line)
}

#[track_caller]
pub fn held_on(server: &Server, mut client: Client, line: &str) -> Client {
    let mut observer = server.client();
    let (before, id) = (stat(&mut observer, AWAITING), client.call("CLIENT ID"));
    client.send(line);
    wait_until(&format!("the reply to {line} is held"), || stat(&mut observer, AWAITING) == before + 1);
    assert!(observer.call(format!("CLIENT LIST ID {id}")).text().contains(" flags=b"), "{line}");
    client
}

/// Freezes `replica`, and sends it more than the sockets between them hold. So it stays online, but what is
/// written from now on is lost if the primary goes.
pub fn cut_off(primary: &Server, replica: &Server) {
    replica.freeze();
    assert_eq!(primary.client().call_args(&[b"SET", &b"{s}:ballast"[..], &vec![b'x'; 32 << 20]]), "OK");
}

/// Whether this is one of the ways to say that the outcome is unknown. `None` is a closed connection.
pub fn is_unknown(reply: Option<&Reply>) -> bool {
    reply.is_none_or(|reply| ["UNREPLICATED", "UNBLOCKED"].contains(&error_code(reply)))
}

/// Checks that the client is told, once, that the outcome is unknown.
#[track_caller]
pub fn assert_unknown(mut client: Client) {
    let reply = client.try_read();
    assert!(!reply.as_ref().is_err_and(|error| error.is_timeout()), "no reply came");
    assert!(is_unknown(reply.as_ref().ok()), "{reply:?}");
    assert!(client.try_call("ECHO next").ok().is_none_or(|next| next == "next"), "a second reply followed");
}

#[track_caller]
pub fn assert_at_rest(server: &Server) {
    let mut client = server.client();
    wait_for_stat(&mut client, AWAITING, 0);
    assert_eq!(stat(&mut client, "contained_panics"), 0, "{}", server.log());
    assert_eq!(stat(&mut client, "unapplied_replicated_writes"), 0, "{}", server.log());
}

/// Buyers buy from the sale `s` on `primary` while `change` runs. Each stops at its first error. Gives the
/// orders that were answered with `OK`.
pub fn winners_during(primary: &Server, change: impl FnOnce()) -> Vec<String> {
    const BUYERS: usize = 8;
    prepare(&mut primary.client(), ["SECKILL.CREATE s 1000000000"]);
    let (next_order, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let buy = |mut client: Client| {
        let orders = std::iter::repeat_with(|| format!("o{}", next_order.fetch_add(1, Relaxed)));
        let wins = |order: &String| {
            let reply = client.try_call(format!("SECKILL.DECR s ORDER {order}"));
            reply.is_ok_and(|reply| !reply.is_error() && reply[0] == "OK")
        };
        orders.take_while(|_| !is_over.load(Relaxed)).take_while(wins).collect::<Vec<_>>()
    };
    let winners: Vec<_> = thread::scope(|scope| {
        let buyers: Vec<_> =
            (0..BUYERS).map(|_| primary.client()).map(|it| scope.spawn(|| buy(it))).collect();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_until("the buyers are under way", || next_order.load(Relaxed) > 10 * BUYERS);
            change();
        }));
        is_over.store(true, Relaxed);
        outcome.unwrap();
        buyers.into_iter().flat_map(|buyer| buyer.join().unwrap()).collect()
    });
    assert!(winners.len() >= BUYERS);
    winners
}

/// Those of `orders` that the sale `s` on `server` lacks.
pub fn missing_on(server: &Server, orders: &[String]) -> Vec<String> {
    let mut client = server.client();
    let mut has = |order: &String| matches!(client.call(format!("SECKILL.ORDER s {order}")), Reply::Array(_));
    orders.iter().filter(|order| !has(order)).cloned().collect()
}

pub const NONE: [&str; 0] = [];
