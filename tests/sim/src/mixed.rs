//! The mixed scenario: many clients, and a fault every so often. Two seeds in three hold replies for the replica.

use crate::checks::locks::KEYS;
use crate::checks::sales::{
    AWAY, CART, DRAWN, FIRST_ROW_SEATS, FORGETFUL, HALL, LIMIT, QUEUED, RETAIN_MS, SALES, STREAM, VOUCHERS,
};
use crate::checks::{BOUND_MS, stream};
use crate::clients::{Action, Checks, Client, Locker, Shopper};
use crate::engine::Engine;
use crate::engine::host::{ClientId, Clock};
use crate::engine::reply::Reply;
use crate::engine::safety::{Config, WaitReplicas};
use crate::world::World;

/// How long clients start new things and faults come, and how long after that everything must be at rest.
const OPEN_MS: u64 = 12_000;
const CLOSING_MS: u64 = 40_000;
const CHECK_LOCKS_MS: u64 = 5;
const CHECK_SALES_MS: u64 = 200;

struct Seat {
    client: Box<dyn Client>,
    connection: ClientId,
    /// When it next acts, or `None` while it waits for a reply.
    wake_ms: Option<u64>,
    reply_due_ms: Option<u64>,
}

/// What ends a fault that lasts.
enum Repair {
    Unpause,
    Thaw,
    NewReplica,
    FreeMemory,
    /// A command in this database.
    Run(i32, String),
}

struct Run<'a> {
    world: &'a mut World,
    checks: Checks,
    seats: Vec<Seat>,
    /// Connections that were opened for one command.
    asides: Vec<ClientId>,
    repair: Option<Repair>,
}

pub fn play(world: &mut World) {
    world.keep_aof();
    set_up(world);
    let seat = |number: usize| Seat {
        client: if number.is_multiple_of(2) { Box::<Locker>::default() } else { Box::<Shopper>::default() },
        connection: world.connect(),
        wake_ms: Some(0),
        reply_due_ms: None,
    };
    let seats = (0..20).map(seat).collect();
    let mut run = Run { world, checks: Checks::default(), seats, asides: Vec::new(), repair: None };
    let (mut fault_ms, mut locks_ms, mut sales_ms) = (300, 0, 0);
    while !run.is_over() {
        let now_ms = run.world.now_ms();
        if now_ms >= fault_ms {
            fault_ms = now_ms + run.next_fault();
        }
        if now_ms >= locks_ms {
            locks_ms = now_ms + CHECK_LOCKS_MS;
            run.checks.locks.check(run.world);
        }
        if now_ms >= sales_ms {
            sales_ms = now_ms + CHECK_SALES_MS;
            run.checks.sales.check(run.world);
        }
        let wake_ms = run.let_clients_act().min(fault_ms).min(locks_ms);
        let replies = run.world.turn(wake_ms);
        run.deliver(replies);
    }
    run.checks.sales.check(run.world);
    run.checks.sales.check_promises(run.world);
    stream::check(run.world);
}

fn set_up(world: &mut World) {
    let now_ms = world.clock.now_ms();
    let window = format!("START {} END {}", now_ms + 2000, now_ms + 10_000);
    for (name, settings) in [
        (CART[0], "40 HOLD 200 LATE 300".into()),
        (CART[1], "40 HOLD 400 LATE 300".into()),
        (QUEUED, format!("10 HOLD 150 LATE 100 LIMIT {LIMIT} MAXQUEUE 150 END {}", now_ms + 11_000)),
        (DRAWN, format!("30 HOLD 150 LIMIT {LIMIT} DRAW {window}")),
        (FORGETFUL, format!("9999 HOLD 100 RETAIN {RETAIN_MS}")),
        (HALL, format!("0 SEATS HOLD 200 LATE 300 LIMIT {LIMIT} PERIOD 3000 0 END {}", now_ms + 11_000)),
        (VOUCHERS, format!("0 CODES HOLD 150 LATE 300 END {}", now_ms + 11_000)),
    ] {
        assert_eq!(
            world.call(&format!("seckill.create {name} {settings} STREAM {STREAM}")),
            Reply::Integer(1)
        );
    }
    let names: String = (0..FIRST_ROW_SEATS).map(|seat| format!(" s{seat}")).collect();
    for name in [HALL, VOUCHERS] {
        assert_eq!(
            world.call(&format!("seckill.addunits {name} first UNITS {FIRST_ROW_SEATS}{names}")).status(),
            "OK"
        );
    }
    world.run_for(2);
    let wait_replicas =
        [WaitReplicas::Auto, WaitReplicas::Count(0), WaitReplicas::Count(1)][world.random.usize(..3)];
    world.primary.engine.shared.safety.config =
        Config { wait_replicas, wait_timeout_ms: 60, ..Config::default() };
    world.on_primary(Engine::on_change_of_setup);
}

impl Run<'_> {
    fn is_over(&self) -> bool {
        let (now_ms, primary) = (self.world.now_ms(), &self.world.primary);
        let busy =
            ["waiters", "watched_locks", "replies_awaiting_replicas", "event_backlog", "scheduled_tasks"];
        let is_at_rest = || {
            self.repair.is_none()
                && self.seats.iter().all(|seat| seat.wake_ms.is_some())
                && KEYS.iter().all(|key| primary.peek(key).is_none())
                && busy.iter().all(|field| primary.info(field) == 0)
        };
        assert!(
            now_ms < OPEN_MS + CLOSING_MS,
            "it never came to rest: {busy:?} are {:?}",
            busy.map(|field| primary.info(field))
        );
        now_ms > OPEN_MS && now_ms.is_multiple_of(100) && is_at_rest()
    }

    /// Gives when the next one wants to.
    fn let_clients_act(&mut self) -> u64 {
        let now_ms = self.world.now_ms();
        for at in 0..self.seats.len() {
            let seat = &mut self.seats[at];
            assert!(
                seat.reply_due_ms.is_none_or(|due_ms| now_ms < due_ms),
                "client {} got no reply in time",
                seat.connection
            );
            if seat.wake_ms.take_if(|wake_ms| *wake_ms <= now_ms).is_none() {
                continue;
            }
            match seat.client.act(self.world, &mut self.checks, now_ms > OPEN_MS) {
                Action::Send(line, longest_ms) => {
                    self.world.send(seat.connection, &line);
                    seat.reply_due_ms = longest_ms.map(|longest_ms| now_ms + longest_ms + BOUND_MS);
                }
                Action::SendAside(line) => {
                    let aside = self.world.connect();
                    self.world.send(aside, &line);
                    self.asides.push(aside);
                    seat.wake_ms = Some(now_ms + 1);
                }
                Action::Sleep(length_ms) => seat.wake_ms = Some(now_ms + length_ms),
                Action::Reconnect => self.reconnect(at, true),
            }
        }
        self.seats.iter().filter_map(|seat| seat.wake_ms).min().unwrap_or(u64::MAX / 1000)
    }

    fn deliver(&mut self, replies: Vec<(ClientId, Reply)>) {
        for (connection, reply) in replies {
            if let Some(aside) = self.asides.iter().position(|&aside| aside == connection) {
                self.world.disconnect(self.asides.swap_remove(aside));
            } else if let Some(seat) = self.seats.iter_mut().find(|seat| seat.connection == connection) {
                assert!(seat.wake_ms.is_none(), "client {connection} got a reply to nothing: {reply:?}");
                (seat.wake_ms, seat.reply_due_ms) = (Some(0), None);
                let was_forbidden = self.world.primary.host.forbidden.remove(&connection);
                assert!(
                    reply.status() != "NOPERM" || was_forbidden,
                    "client {connection} was refused its right"
                );
                seat.client.hear(self.world, &mut self.checks, &reply);
            }
        }
    }

    fn reconnect(&mut self, at: usize, server_lives: bool) {
        let seat = &mut self.seats[at];
        if server_lives {
            self.world.disconnect(seat.connection);
        }
        seat.client.lose_connection(self.world, &mut self.checks, server_lives);
        (seat.connection, seat.wake_ms, seat.reply_due_ms) = (self.world.connect(), Some(0), None);
    }

    fn lose_server(&mut self) {
        (0..self.seats.len()).for_each(|at| self.reconnect(at, false));
        self.asides.clear();
        self.checks.locks.lose_server();
    }

    fn void_locks(&mut self) {
        KEYS.iter().for_each(|key| self.checks.locks.void(key, self.world.now_ms()));
    }

    /// Repairs the last fault, or else makes one. Gives how long until the next call.
    fn next_fault(&mut self) -> u64 {
        let world = &mut *self.world;
        match self.repair.take() {
            Some(Repair::Unpause) => world.primary.host.is_paused = false,
            Some(Repair::Thaw) => world.is_link_frozen = false,
            Some(Repair::NewReplica) => world.attach_replica(),
            Some(Repair::FreeMemory) => world.primary.host.is_out_of_memory = false,
            Some(Repair::Run(db, line)) => drop(world.call_in(db, &line)),
            None if world.now_ms() > OPEN_MS => {}
            None => {
                world.check_replica();
                self.repair = self.make_fault();
                return self.world.random.u64(1..100);
            }
        }
        world.random.u64(300..600)
    }

    fn make_fault(&mut self) -> Option<Repair> {
        let world = &mut *self.world;
        let (at, lock) = (world.random.usize(..self.seats.len()), KEYS[world.random.usize(..KEYS.len())]);
        let key = world.random.choice(SALES).filter(|_| world.random.u8(..3) != 0).unwrap_or(STREAM);
        let fault = world.random.u8(..20);
        world.tell(|| format!("fault {fault} begins"));
        match fault {
            0 | 1 => self.reconnect(at, true),
            2 => world.unblock(self.seats[at].connection),
            3 => drop(world.primary.host.forbidden.insert(self.seats[at].connection)),
            4 | 5 => {
                world.primary.host.is_paused = true;
                return Some(Repair::Unpause);
            }
            6 => {
                world.is_link_frozen = true;
                return Some(Repair::Thaw);
            }
            7 => {
                world.detach_replica();
                return Some(Repair::NewReplica);
            }
            8 => {
                world.primary.host.is_out_of_memory = true;
                return Some(Repair::FreeMemory);
            }
            9 | 10 => {
                world.call(&format!("RENAME {key} {key}{AWAY}"));
                return Some(Repair::Run(0, format!("RENAME {key}{AWAY} {key}")));
            }
            11 => {
                world.call(&format!("MOVE {key}"));
                return Some(Repair::Run(1, format!("MOVE {key}")));
            }
            12 => {
                let expires_ms = world.clock.now_ms() + world.random.u64(..100);
                let ways = [
                    format!("DEL {lock}"),
                    format!("SET {lock} plain {expires_ms}"),
                    format!("RENAME {lock} stray"),
                ];
                let way = world.random.usize(..ways.len());
                world.call(&ways[way]);
                self.checks.locks.void(lock, world.now_ms());
            }
            13 => {
                world.call("SWAPDB 0");
                world.call("SWAPDB 0");
                self.void_locks();
            }
            14 => {
                self.checks.sales.left_time_ms = self.checks.sales.left_time_ms.max(world.clock.now_ms());
                world.clock.step_ms(-world.random.i64(60..2000));
            }
            15 => {
                world.clock.step_ms(world.random.i64(60..2000));
                self.void_locks();
            }
            16 => {
                world.restart();
                self.lose_server();
            }
            17 => return self.fail_over(),
            18 => {
                world.call("SET counter 9");
                ["seckill.decr counter", "seckill.decr counter 2"]
                    .iter()
                    .for_each(|line| drop(world.call(line)));
            }
            _ => {}
        }
        None
    }

    /// The replica is cut off first, so that there are writes to lose.
    fn fail_over(&mut self) -> Option<Repair> {
        self.world.is_link_frozen = true;
        let end_ms = self.world.now_ms() + self.world.random.u64(..100);
        while self.world.now_ms() < end_ms {
            let wake_ms = self.let_clients_act().min(end_ms);
            let replies = self.world.turn(wake_ms);
            self.deliver(replies);
        }
        let last_replies = self.world.fail_over();
        assert!(
            last_replies.iter().all(|(_, reply)| reply.is_unknown()),
            "a demoted server answered {last_replies:?}"
        );
        self.lose_server();
        if self.world.primary.engine.shared.safety.config.wait_replicas == WaitReplicas::Count(0) {
            self.checks.sales.forget_promises();
            self.void_locks();
        }
        self.checks.sales.check_promises(self.world);
        Some(Repair::NewReplica)
    }
}
