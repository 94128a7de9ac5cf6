//! Small steps that several of these tests take.

use harness::{Client, Reply, Server, wait_until};

/// A field of `INFO seckill`.
#[track_caller]
pub fn stat(client: &mut Client, name: &str) -> i64 {
    client.info_int("seckill", &format!("seckill_{name}"))
}

#[track_caller]
pub fn wait_for_stat(client: &mut Client, name: &str, value: i64) {
    wait_until(&format!("{name} is {value}"), || stat(client, name) == value);
}

/// Runs commands that prepare a test, and so must not fail.
#[track_caller]
pub fn prepare(client: &mut Client, lines: impl IntoIterator<Item = impl AsRef<str>>) {
    for reply in client.pipeline(lines) {
        let parts = if let Reply::Array(items) = &reply { &items[..] } else { &[] };
        assert!(!reply.is_error() && !parts.iter().any(Reply::is_error), "{reply}");
    }
}

/// `lines` as one transaction, inside which no timer runs.
pub fn atomically(lines: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    ["MULTI".into()].into_iter().chain(lines.into_iter().map(Into::into)).chain(["EXEC".into()]).collect()
}

/// `line` for each number below `count`, which takes the place of `#`.
pub fn numbered(count: usize, line: &str) -> impl Iterator<Item = String> {
    (0..count).map(move |number| line.replace('#', &number.to_string()))
}

/// Sends `line` on `client`, and returns once it waits for a lock.
#[track_caller]
pub fn waiting(server: &Server, mut client: Client, line: &str) -> Client {
    let mut observer = server.client();
    let before = stat(&mut observer, "waiters");
    client.send(line);
    wait_for_stat(&mut observer, "waiters", before + 1);
    client
}

/// Reads a reply, and checks that no second one follows it.
#[track_caller]
pub fn only_reply(client: &mut Client) -> Reply {
    let reply = client.read();
    assert_eq!(client.call("ECHO next"), "next", "a second reply followed {reply}");
    reply
}

pub fn digest(server: &Server) -> Reply {
    server.client().call("DEBUG DIGEST")
}

/// A client of the user `shop`, who is given these rules and no others.
pub fn shop_user(server: &Server, rules: &str) -> Client {
    let mut client = server.client();
    prepare(&mut client, [&format!("ACL SETUSER shop reset on nopass {rules}"), "AUTH shop any"]);
    client
}

/// Runs `BGSAVE` or `BGREWRITEAOF` to its end, and gives `ok` or `err`.
pub fn in_background(client: &mut Client, command: &str) -> String {
    prepare(client, [command]);
    let busy = ["rdb_bgsave_in_progress", "aof_rewrite_scheduled", "aof_rewrite_in_progress"];
    wait_until("the child has ended", || busy.iter().all(|field| client.info_int("persistence", field) == 0));
    let status = if command == "BGSAVE" { "rdb_last_bgsave_status" } else { "aof_last_bgrewrite_status" };
    client.info("persistence", status)
}
