//! `seckill.wait-replicas auto`, the default: no single failure sells a unit twice, and selling resumes by itself.

mod cluster;
mod failover;
mod grace;
mod in_step;
mod sentinel;

use std::thread::sleep;
use std::time::Duration;

use harness::Client;

use crate::support::commands::error_code;
use crate::support::steps::numbered;

/// Sends each of `count` purchases once, and gives how many were told that they had won.
fn winners(client: &mut Client, name: &str, count: usize) -> usize {
    let replies = client.pipeline(numbered(count, &format!("SECKILL.DECR s ORDER {name}#")));
    replies.iter().filter(|reply| !reply.is_error() && reply[0] == "OK").count()
}

#[track_caller]
fn assert_refuses(client: &mut Client) {
    for line in ["SECKILL.DECR s ORDER refused", "SECKILL.LOCK {s}:refused 600000"] {
        let reply = client.call(line);
        assert_eq!(error_code(&reply), "NOREPLICAS", "{line}: {reply}");
    }
}

/// For showing that a grace has not ended, which takes letting it pass.
fn let_pass(ms: u64) {
    sleep(Duration::from_millis(ms));
}
