//! `seckill.wait-replicas 1`: no client hears of a write that a failover could still lose.

mod cluster;
mod connections;
mod failover;
mod replicas;
mod settings;
mod which;

use harness::{Client, Server, ServerBuilder};

use crate::support::replicas::*;
use crate::support::steps::prepare;

/// Servers that wait for one replica, for longer than any test runs.
fn builder() -> ServerBuilder {
    patient().set("seckill.wait-replicas 1")
}

/// A primary and its replica, with the sale `s` of 10 units.
fn pair() -> (Server, Server, Client) {
    let primary = builder().start();
    let replica = replica_of(&primary, builder());
    let mut client = primary.client();
    prepare(&mut client, ["SECKILL.CREATE s 10"]);
    (primary, replica, client)
}
