//! The shop's worker.

use std::process::Command;

use acceptance::{Fault, Process, Proxy};
use harness::Server;

use crate::interrupt::wait_until;
use crate::postgres::Postgres;
use crate::{STREAM, shop};

pub struct Worker(Process);

impl Worker {
    pub fn start(mut shop: Command, postgres: &Postgres) -> Self {
        Self(Process::spawn(shop.arg("--spring.profiles.active=worker").envs(postgres.spring_settings())))
    }

    pub fn wait_until_idle(&mut self, primary: &Server) {
        let mut redis = primary.client();
        wait_until("the worker has acknowledged every event", || {
            self.0.assert_running();
            let newest = redis.call(format!("XINFO STREAM {STREAM}")).field("last-generated-id").text();
            let group = &redis.call(format!("XINFO GROUPS {STREAM}"))[0];
            group.field("last-delivered-id").text() == newest && group.field("pending").int() == 0
        });
    }
}

/// Runs a worker, and kills it where a crash is hardest to survive.
pub fn kill_between_commit_and_acknowledgement(primary: &Server, postgres: &Postgres) {
    let proxy = Proxy::start(primary.port(), 1, "XACK", Fault::SwallowCommand);
    let mut shop = shop();
    shop.arg(format!("--spring.data.redis.url=redis://127.0.0.1:{}", proxy.port()));
    let Worker(mut process) = Worker::start(shop, postgres);
    wait_until("the worker has committed its first events", || {
        process.assert_running();
        proxy.has_struck()
    });
    process.kill();
    let pending = primary.client().call(format!("XPENDING {STREAM} database"))[0].int();
    assert!(pending > 0, "the worker was killed too late");
    println!("  kill -9 of the worker, with {pending} events committed and not acknowledged");
}
