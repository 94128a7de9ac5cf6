//! A client that takes locks of every kind, works under them, and lets go or dies.

use std::mem;

use super::{Action, Checks, Client};
use crate::checks::locks::{KEYS, Request, Tenure};
use crate::engine::reply::Reply;
use crate::engine::safety::WaitReplicas;
use crate::world::World;

/// How long before its reply a grant can have been made, besides waiting for replicas.
const DELIVERY_MS: u64 = 15;

#[derive(Default)]
enum Phase {
    #[default]
    Idle,
    Asking {
        ttl_ms: u64,
        watchdog_ms: Option<u64>,
    },
    /// With how many more things it does before it lets go.
    Holding(u32),
    /// With the entries that are left to unlock.
    Releasing(Vec<&'static str>),
}

#[derive(Default)]
pub struct Locker {
    phase: Phase,
    request: Option<Request>,
    ttl_ms: u64,
    has_inner_entry: bool,
}

/// The command on one key, or its `M` form on several.
fn on_keys(command: &str, keys: &[&str]) -> String {
    match keys {
        [key] => format!("seckill.{command} {key}"),
        _ => format!("seckill.m{command} {} {}", keys.len(), keys.join(" ")),
    }
}

fn mode(request: &Request) -> String {
    request.max_holders.map(|max| format!(" SHARED {max}")).unwrap_or_default()
}

impl Locker {
    fn ask(&mut self, world: &mut World, checks: &mut Checks) -> Action {
        let (random, number) = (&mut world.random, checks.next_number());
        let mut keys = KEYS.to_vec();
        random.shuffle(&mut keys);
        keys.truncate([1, 1, 1, 2, 3][random.usize(..5)]);
        let max_holders = [None, None, Some(2), Some(3), Some(1000)][random.usize(..5)];
        let watchdog_ms = random.bool().then(|| random.u64(500..3000));
        let ttl_ms = if watchdog_ms.is_some() { random.u64(300..600) } else { random.u64(1..800) };
        let block_ms =
            [None, Some(0), Some(random.u64(1..100)), Some(random.u64(100..5000))][random.usize(..4)];
        let request =
            Request { token: format!("t{number}"), keys, max_holders, number, sent_ms: world.now_ms() };
        let mut line =
            format!("{} {ttl_ms} TOKEN {}{}", on_keys("lock", &request.keys), request.token, mode(&request));
        line.extend(watchdog_ms.map(|max_ms| format!(" WATCHDOG {max_ms}")));
        line.extend(block_ms.map(|block_ms| format!(" BLOCK {block_ms}")));
        checks.locks.ask(request.clone());
        (self.phase, self.request) = (Phase::Asking { ttl_ms, watchdog_ms }, Some(request));
        (self.ttl_ms, self.has_inner_entry) = (ttl_ms, false);
        Action::Send(line, block_ms.map_or(Some(0), |block_ms| (block_ms != 0).then_some(block_ms)))
    }

    fn work(&mut self, world: &mut World, checks: &mut Checks, request: &Request) -> Action {
        let Request { token, keys, .. } = request;
        // Once the lease may be lost, a new entry would be a new grant.
        let is_sure = checks.locks.will_hold(token, world.now_ms());
        match world.random.u8(..12) {
            0 => Action::Send(
                format!("{} {token} {}", on_keys("renew", keys), world.random.u64(1..500)),
                Some(0),
            ),
            1 | 2 if is_sure => {
                self.has_inner_entry = true;
                let line = format!(
                    "{} 20 TOKEN {token} ENTRY inner WATCHDOG 40{}",
                    on_keys("lock", keys),
                    mode(request)
                );
                if world.random.bool() { Action::Send(line, Some(0)) } else { Action::SendAside(line) }
            }
            3 if is_sure && request.max_holders.is_none() && !self.has_inner_entry => {
                // A downgrade. Its next two commands make it a reader, and then it lets go.
                self.phase = Phase::Releasing(vec![" ENTRY inner", ""]);
                checks
                    .locks
                    .tenures
                    .entry(token.clone())
                    .and_modify(|tenure| tenure.request.max_holders = Some(1));
                Action::Send(
                    format!("{} 20 TOKEN {token} ENTRY inner SHARED 1", on_keys("lock", keys)),
                    Some(0),
                )
            }
            4 => Action::Reconnect,
            5 => Action::Sleep(world.random.u64(..900)),
            _ => Action::Sleep(world.random.u64(..20)),
        }
    }
}

impl Client for Locker {
    fn act(&mut self, world: &mut World, checks: &mut Checks, is_closing_time: bool) -> Action {
        match (mem::take(&mut self.phase), self.request.clone()) {
            (Phase::Holding(0), _) => {
                self.phase =
                    Phase::Releasing(if self.has_inner_entry { vec!["", " ENTRY inner"] } else { vec![""] });
                Action::Sleep(0)
            }
            (Phase::Holding(left), Some(request)) => {
                self.phase = Phase::Holding(left - 1);
                self.work(world, checks, &request)
            }
            (Phase::Releasing(mut entries), Some(Request { token, keys, .. })) if !entries.is_empty() => {
                let entry = entries.pop().unwrap_or_default();
                let mut keep = String::new();
                if entries.is_empty() {
                    let tenure = checks.locks.tenures.remove(&token);
                    if tenure.is_some_and(|tenure| tenure.request.max_holders.is_none())
                        && world.random.u8(..8) == 0
                    {
                        keep = format!(" KEEP {}", world.random.u64(..100));
                    }
                }
                self.phase = Phase::Releasing(entries);
                Action::Send(format!("{} {token}{entry}{keep}", on_keys("unlock", &keys)), Some(0))
            }
            _ if is_closing_time || world.random.bool() => Action::Sleep(world.random.u64(1..30)),
            _ => self.ask(world, checks),
        }
    }

    fn hear(&mut self, world: &World, checks: &mut Checks, reply: &Reply) {
        let expected = ["", "UNREPLICATED", "UNBLOCKED", "NOREPLICAS", "NOPERM", "OOM"];
        assert!(expected.contains(&reply.status()), "a locker got {reply:?}");
        if let (Phase::Releasing(_), Reply::Error(_), Some(request)) = (&self.phase, reply, &self.request) {
            // A downgrade's shared entry may be missing, and then the next `UNLOCK` frees the lock.
            checks.locks.tenures.remove(&request.token);
        }
        let (Phase::Asking { ttl_ms, watchdog_ms }, Some(request)) = (&self.phase, self.request.clone())
        else {
            return;
        };
        checks.locks.waiting.remove(&request.token);
        request.keys.iter().for_each(|key| checks.locks.note_activity(key));
        let Some(fence) = reply.fence() else {
            self.phase = Phase::Releasing(if reply.is_unknown() { vec![""] } else { Vec::new() });
            return;
        };
        let config = world.primary.engine.shared.safety.config;
        let held_ms = if config.wait_replicas == WaitReplicas::Count(0) { 0 } else { config.wait_timeout_ms };
        let since_ms = request.sent_ms.max(world.now_ms().saturating_sub(held_ms + DELIVERY_MS));
        let watched_until_ms = watchdog_ms.map_or(0, |max_ms| since_ms + max_ms);
        let tenure = Tenure {
            request,
            fence,
            since_ms,
            lease_end_ms: since_ms + ttl_ms,
            watched_until_ms,
            last_lease_end_ms: 0,
        };
        checks.locks.grant(tenure, world.now_ms());
        self.phase = Phase::Holding(fence as u32 % 6);
    }

    fn lose_connection(&mut self, world: &World, checks: &mut Checks, server_lives: bool) {
        self.phase = Phase::Idle;
        let Some(Request { token, .. }) = self.request.take() else { return };
        checks.locks.waiting.remove(&token);
        if let Some(tenure) = checks.locks.tenures.get_mut(&token) {
            // A watched lock gets one last full lease.
            if server_lives && world.now_ms() < tenure.watched_until_ms {
                tenure.last_lease_end_ms = world.now_ms() + self.ttl_ms;
            }
            tenure.watched_until_ms = 0;
        }
    }
}
