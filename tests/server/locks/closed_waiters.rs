//! A waiter whose connection has closed is never granted, whichever way it closed and whatever it asked for.

use std::fs;
use std::io::Write;
use std::net::{Shutdown, TcpStream};

use harness::{Client, wait_until};

use crate::support::Pair;

const REQUESTS: [&str; 4] = [
    "SECKILL.LOCK l 600000 BLOCK 0",
    "SECKILL.LOCK l 600000 BLOCK 600000 WATCHDOG 600000 ENTRY e",
    "SECKILL.LOCK l 600000 BLOCK 0 SHARED 0",
    "SECKILL.MLOCK 2 m l 600000 BLOCK 0",
];
const RELEASES: [&str; 3] = ["SECKILL.UNLOCK l holder", "DEL l", "FLUSHALL ASYNC"];

fn send(pair: &Pair, lines: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", pair.primary.port())).unwrap();
    stream.write_all(format!("{lines}\r\n").as_bytes()).unwrap();
    stream
}

/// Takes the lock, and has a bare connection send `lines`, of which the last waits for it.
fn waiter(pair: &Pair, holder: &mut Client, lines: &str) -> TcpStream {
    assert_eq!(holder.call("SECKILL.LOCK l 600000 TOKEN holder")[0], "holder");
    let stream = send(pair, lines);
    wait_until("it waits", || holder.info_int("seckill", "seckill_waiters") == 1);
    stream
}

#[track_caller]
fn assert_nobody_was_granted(holder: &mut Client, case: &str) {
    wait_until("nobody waits", || holder.info_int("seckill", "seckill_waiters") == 0);
    assert_eq!(holder.call("DBSIZE"), "0", "{case}");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Closing {
    Fin,
    /// The kernel resets a connection that is closed with a reply unread.
    Reset,
}

impl Closing {
    /// Returns once the server's side knows. Dropping the stream is not enough for that, since a process that
    /// another test is starting has a copy of it for a moment.
    fn close(self, stream: TcpStream) {
        if self == Self::Fin {
            return stream.shutdown(Shutdown::Both).unwrap();
        }
        let [here, there] = [stream.local_addr(), stream.peer_addr()].map(|address| address.unwrap().port());
        let listing = format!(":{there:04X} 0100007F:{here:04X}");
        drop(stream);
        wait_until("it is reset", || !fs::read_to_string("/proc/net/tcp").unwrap().contains(&listing));
    }
}

#[test]
fn a_waiter_that_hangs_up_in_the_same_turn_as_the_release_is_not_granted() {
    let pair = Pair::start();
    let mut holder = pair.client();
    for (request, release) in REQUESTS.iter().flat_map(|request| RELEASES.map(|release| (request, release))) {
        for closing in [Closing::Fin, Closing::Reset] {
            for is_released_first in [false, true] {
                let ping = if closing == Closing::Reset { "PING\r\n" } else { "" };
                let stream = waiter(&pair, &mut holder, &format!("{ping}{request}"));
                if closing == Closing::Reset {
                    stream.peek(&mut [0]).unwrap();
                }
                // A frozen server finds both events ready when it next asks the kernel.
                pair.primary.freeze();
                if is_released_first {
                    holder.send(release);
                }
                closing.close(stream);
                if !is_released_first {
                    holder.send(release);
                }
                pair.primary.thaw();
                assert!(!holder.read().is_error());
                assert_nobody_was_granted(
                    &mut holder,
                    &format!("{request}, {closing:?}, {release}, {is_released_first}"),
                );
            }
        }
    }
}

#[test]
fn a_waiter_that_the_server_drops_beside_the_release_is_not_granted() {
    let pair = Pair::start();
    let mut holder = pair.client();
    for (request, release) in REQUESTS.iter().flat_map(|request| RELEASES.map(|release| (request, release))) {
        for dropping in ["CLIENT KILL USER doomed", "ACL DELUSER doomed"] {
            for lines in [
                &[dropping, release][..],
                &[release, dropping],
                &["MULTI", dropping, release, "EXEC"],
                &["MULTI", release, dropping, "EXEC"],
            ] {
                holder.call("ACL SETUSER doomed on >secret +@all ~*");
                let _open = waiter(&pair, &mut holder, &format!("AUTH doomed secret\r\n{request}"));
                assert!(!holder.pipeline(lines).iter().any(|reply| reply.is_error()));
                assert_nobody_was_granted(&mut holder, &format!("{request}, {lines:?}"));
            }
        }
    }
}

#[test]
fn a_waiter_that_hangs_up_in_the_same_turn_as_the_lease_ends_is_not_granted() {
    let mut pair = Pair::start();
    let mut holder = pair.client();
    for request in REQUESTS {
        let stream = waiter(&pair, &mut holder, request);
        // The pause keeps the lock from being handed over before the server is frozen.
        holder.pipeline(["PEXPIRE l 1", "CLIENT PAUSE 600000 WRITE"]);
        pair.play("pass 5");
        pair.primary.freeze();
        holder.send("CLIENT UNPAUSE");
        Closing::Fin.close(stream);
        pair.primary.thaw();
        assert_eq!(holder.read(), "OK");
        wait_until("nobody waits", || holder.info_int("seckill", "seckill_waiters") == 0);
        assert_eq!(holder.call("EXISTS l m"), "0", "{request}");
    }
}

#[test]
fn live_readers_are_granted_around_those_that_have_hung_up() {
    let mut pair = Pair::start();
    let mut holder = pair.client();
    holder.call("SECKILL.LOCK l 600000 TOKEN holder");
    let readers: Vec<_> = (0..40).map(|_| send(&pair, "SECKILL.LOCK l 600000 SHARED 0 BLOCK 0")).collect();
    pair.play("info seckill_waiters ..> 40");
    pair.primary.freeze();
    holder.send("SECKILL.UNLOCK l holder");
    readers.iter().step_by(2).for_each(|reader| reader.shutdown(Shutdown::Both).unwrap());
    pair.primary.thaw();
    pair.play("info seckill_waiters ..> 0\nSECKILL.INFO l => {holders 20}");
}
