//! A lone server sells and locks while it saves, crashes, loses its power and starts on old backups.
//!
//! After each start it must refuse whatever it has lost, and must not refuse after a stop that lost nothing.

use std::mem;

use super::disk::Disk;
use crate::engine::Engine;
use crate::engine::host::{AofMode, Clock};
use crate::engine::reply::Reply;
use crate::engine::safety::Start;
use crate::keyspace::Replicated;
use crate::server::Server;
use crate::world::{World, words};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stop {
    Shutdown,
    Crash,
    PowerCut,
    /// A shutdown, after which an operator puts back what was saved before the last purchase.
    OldBackup,
}

struct Machine<'a> {
    world: &'a mut World,
    server: Server,
    disk: Disk,
    boot_id: u64,
    /// Each snapshot's id is its place here, from 1.
    snapshots: Vec<Server>,
    /// The AOF with its buffer, and how much of that is in the file and on the disk.
    aof: Vec<Vec<Replicated>>,
    written: usize,
    synced: usize,
    is_snapshot_current: bool,
    // What clients were told.
    sold: u64,
    leases: Vec<(String, u64)>,
    fence: u64,
}

pub fn play(world: &mut World) {
    for mode in [AofMode::Off, AofMode::Synced, AofMode::MayBePutOff, AofMode::AfterReplies] {
        let mut machine = Machine {
            server: Server::new(&world.clock, 0),
            world,
            disk: Disk::default(),
            boot_id: 1,
            snapshots: Vec::new(),
            aof: Vec::new(),
            written: 0,
            synced: 0,
            is_snapshot_current: true,
            sold: 0,
            leases: Vec::new(),
            fence: 0,
        };
        machine.start(mode);
        (0..120).for_each(|step| machine.step(step));
    }
}

impl Machine<'_> {
    fn mode(&self) -> AofMode {
        self.server.host.aof_mode
    }

    fn step(&mut self, step: u64) {
        match self.world.random.u8(..20) {
            0..=4 => self.buy(),
            5..=8 => self.lock(format!("lock:{step}")),
            9 | 10 => self.save(),
            11 | 12 => {
                self.server.host.is_syncing = self.mode() != AofMode::Synced && self.world.random.bool();
                self.synced = self.written;
            }
            13..=15 => {
                self.world.clock.pass_us(100_000);
                self.end_turn();
                self.server.callback(Engine::on_cron);
            }
            fault => {
                let stop =
                    [Stop::Shutdown, Stop::Crash, Stop::PowerCut, Stop::OldBackup][usize::from(fault - 16)];
                self.restart(stop);
            }
        }
    }

    /// One turn of the event loop, up to the moment at which the reply leaves.
    fn call(&mut self, line: &str) -> Reply {
        self.end_turn();
        let unit = self.server.execute(1, 0, &words(line));
        self.is_snapshot_current &= unit.is_empty();
        self.aof.extend(Some(unit).filter(|unit| !unit.is_empty()));
        self.server.host.is_aof_written = self.written == self.aof.len();
        if self.mode() != AofMode::AfterReplies {
            self.write_aof();
        }
        self.server.host.replies.pop().expect("a lone server answers at once").1
    }

    fn end_turn(&mut self) {
        // With I/O threads, the last command may have run after the turn had written the AOF.
        if self.mode() != AofMode::AfterReplies || self.world.random.bool() {
            self.write_aof();
        }
        self.server.callback(Engine::on_wake);
    }

    fn write_aof(&mut self) {
        if !self.server.host.is_syncing {
            (self.written, self.server.host.is_aof_written) = (self.aof.len(), true);
            self.server.host.aof_position = [1, self.written as u64];
        }
        if self.mode() == AofMode::Synced {
            self.synced = self.written;
        }
    }

    fn buy(&mut self) {
        if self.server.peek("s").is_none() {
            self.call("seckill.create s 1000");
        }
        assert_eq!(self.call("seckill.decr s").status(), "OK");
        self.sold += 1;
    }

    fn lock(&mut self, name: String) {
        let (ttl_ms, now_ms) = (self.world.random.u64(50..2000), self.world.clock.now_ms());
        let fence = self
            .call(&format!("seckill.lock {name} {ttl_ms} TOKEN holder"))
            .fence()
            .expect("the lock is free");
        assert!(mem::replace(&mut self.fence, fence) < fence, "the fence fell");
        self.leases.push((name, now_ms + ttl_ms));
    }

    fn save(&mut self) {
        self.snapshots.push(self.server.reloaded(0));
        self.server.engine.shared.safety.note_snapshot(self.snapshots.len() as u64);
        self.is_snapshot_current = true;
    }

    fn restart(&mut self, stop: Stop) {
        let mode = self.mode();
        self.world.tell(|| format!("{stop:?} with {mode:?}"));
        let backup = (self.snapshots.len(), self.synced);
        if stop == Stop::OldBackup {
            self.buy();
        }
        if matches!(stop, Stop::Shutdown | Stop::OldBackup) {
            self.server.host.is_syncing = false;
            self.write_aof();
            self.synced = self.written;
            self.save();
            self.server.callback(|engine, host| engine.shared.safety.shut_down(host, false));
        }
        let must_go_on = match (stop, mode) {
            (Stop::Shutdown, _) | (Stop::Crash | Stop::PowerCut, AofMode::Synced) => true,
            (Stop::Crash, AofMode::Off) => self.is_snapshot_current,
            (Stop::Crash, _) => {
                // The server may have written its AOF without having woken since.
                self.written == self.aof.len() && !self.server.host.is_syncing && {
                    (0..2).for_each(|_| self.end_turn());
                    true
                }
            }
            _ => false,
        };
        self.server = Server::new(&self.world.clock, 0);
        if stop == Stop::PowerCut {
            self.disk.cut_power(&mut self.world.random);
            (self.boot_id, self.written) = (self.boot_id + 1, self.synced);
        } else if stop == Stop::OldBackup {
            self.snapshots.truncate(backup.0);
            self.written = backup.1;
        }
        self.start(mode);
        self.check(must_go_on);
        // A power cut can lose the last fences, so with a wrong clock it would be two failures.
        if stop != Stop::PowerCut {
            self.world.clock.step_ms(-30_000);
            self.lock(format!("after:{}", self.fence));
            self.world.clock.step_ms(30_000);
        }
    }

    fn start(&mut self, mode: AofMode) {
        self.aof.truncate(self.written);
        self.synced = self.synced.min(self.written);
        if let Some(snapshot) = self.snapshots.last().filter(|_| mode == AofMode::Off) {
            self.server = snapshot.reloaded(0);
        }
        let position = [1, self.written as u64];
        let start = Start {
            is_start_up: true,
            boot_id: self.boot_id,
            snapshot_id: self.snapshots.len() as u64,
            aof_position: (mode != AofMode::Off).then_some(position),
        };
        (self.server.host.aof_mode, self.server.host.aof_position) = (mode, position);
        self.server.callback(|engine, host| engine.on_start(host, self.disk.map(), &start));
        if mode != AofMode::Off {
            self.server.engine.shared.safety.set_loading(true);
            self.aof.iter().for_each(|unit| self.server.replay(unit));
            self.server.engine.shared.safety.set_loading(false);
        }
        self.is_snapshot_current = true;
    }

    fn check(&mut self, must_go_on: bool) {
        assert!(!must_go_on || self.server.info("lost_writes") == 0, "a false alarm");
        let sale = self.server.peek("s").and_then(|entry| entry.stored::<crate::model::sale::Sale>());
        let sold = sale.map_or(0, |sale| sale.value.totals().sold);
        if mem::replace(&mut self.sold, sold) != sold {
            assert_eq!(self.call("seckill.decr s").status(), "LOSTWRITES", "a loss went unnoticed");
        }
        let now_ms = self.world.clock.now_ms();
        self.leases.retain(|&(_, end_ms)| now_ms + 1 < end_ms);
        for (name, _) in self.leases.clone() {
            assert_eq!(
                self.call(&format!("seckill.lock {name} 1 TOKEN other")).fence(),
                None,
                "{name} has two holders"
            );
        }
        if self.server.info("lost_writes") != 0 {
            self.world.clock.pass_us(1000 * (self.server.info("locks_wait_ms") + 1));
            assert!(self.call("seckill.lock unused 1 TOKEN t").fence().is_some(), "locks stayed stopped");
            assert_eq!(self.call("seckill.recover"), Reply::Ok);
        }
    }
}
