//! The shop's worker, killed once where a crash is hardest to survive: between a commit and its XACK.

use acceptance::{Fault, Process, Proxy};
use harness::{Client, Server};

use crate::interrupt::wait_until;
use crate::postgres::Postgres;
use crate::{STREAM, shop_command};

/// A whole sale is over 2,000 entries in batches of at most 100, so this one always comes.
const LAST_BATCH: usize = 20;

pub struct Worker<'a> {
    process: Process,
    /// Swallows one XACK, which leaves the worker waiting to be killed.
    proxy: Proxy,
    was_killed: bool,
    redis: Client,
    postgres: &'a Postgres,
}

impl<'a> Worker<'a> {
    pub fn start(server: &Server, postgres: &'a Postgres) -> Self {
        let proxy = Proxy::start(server.port(), LAST_BATCH, "XACK", Fault::SwallowCommand);
        Self { process: spawn(&proxy, postgres), proxy, was_killed: false, redis: server.client(), postgres }
    }

    pub fn was_killed(&self) -> bool {
        self.was_killed
    }

    /// Kills and restarts the worker when its time has come.
    pub fn supervise(&mut self) {
        self.process.assert_running();
        if self.proxy.has_struck() && !self.was_killed {
            self.process.kill();
            self.was_killed = true;
            let pending = self.redis.call(format!("XPENDING {STREAM} database"))[0].int();
            println!("  kill -9 of the worker; entries committed and not acknowledged: {pending}");
            self.process = spawn(&self.proxy, self.postgres);
        }
    }

    pub fn wait_until_idle(&mut self) {
        wait_until("the worker has emptied the stream", || {
            self.supervise();
            self.redis.call(format!("XLEN {STREAM}")) == "0"
        });
    }
}

fn spawn(proxy: &Proxy, postgres: &Postgres) -> Process {
    Process::spawn(
        shop_command(proxy.port()).arg("--spring.profiles.active=worker").envs(postgres.spring_settings()),
    )
}
