//! Which replicas a primary waits for. It is told what happens, and never calls the server.

use crate::engine::host::Replication;
use crate::engine::reply::shown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    /// Writes past this offset wait for it, and its next timely answer puts it in step.
    Joining {
        from_offset: u64,
    },
    /// It failed to answer before it was in step. It is asked, and nothing waits for it.
    Lagging,
    InStep,
    /// It was in step, so it may have been promoted.
    Missing {
        grace_used_ms: u64,
    },
}

#[derive(Clone, Copy, Default)]
struct Asked {
    offset: u64,
    at_us: u64,
}

struct Replica {
    address: String,
    standing: Standing,
    /// `None` while it is not online.
    acknowledged: Option<u64>,
    /// The oldest request that it has not answered.
    unanswered: Option<Asked>,
}

/// What the replicas ask of a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Demand {
    #[default]
    Nothing,
    Wait,
    /// No write can become safe now.
    Refuse,
}

#[derive(Default)]
pub struct Replicas {
    all: Vec<Replica>,
    last_asked: Asked,
    /// A replica needs a request to get in step, whether or not a write comes.
    pub is_request_due: bool,
    /// Each change of standing, as a line for the log.
    pub news: Vec<String>,
    // Kept up to date for the hot path.
    pub demand: Demand,
    pub online: usize,
    /// Some replica that is not in step waits to be asked.
    pub has_unasked: bool,
}

impl Replica {
    fn is_missing(&self) -> bool {
        matches!(self.standing, Standing::Missing { .. })
    }

    fn tell(&self, what: &str, news: &mut Vec<String>) {
        news.push(format!("The replica {} {what}", shown(self.address.as_bytes())));
    }

    fn go_missing(&mut self, cause: &str, news: &mut Vec<String>) {
        self.standing = Standing::Missing { grace_used_ms: 0 };
        self.tell(&format!("is missing: {cause}. It may have been promoted."), news);
    }
}

impl Replicas {
    pub fn in_step(&self) -> usize {
        self.all.iter().filter(|replica| replica.standing == Standing::InStep).count()
    }

    pub fn missing(&self) -> usize {
        self.all.iter().filter(|replica| replica.is_missing()).count()
    }

    /// Those that may have every write that was answered.
    pub fn promotable(&self) -> impl Iterator<Item = &str> {
        let is_promotable = |replica: &&Replica| replica.standing == Standing::InStep || replica.is_missing();
        self.all.iter().filter(is_promotable).map(|replica| &*replica.address)
    }

    pub fn has_unanswered(&self) -> bool {
        self.all.iter().any(|replica| replica.unanswered.is_some())
    }

    /// It was in step before this server restarted.
    pub fn add_missing(&mut self, address: String) {
        let mut replica =
            Replica { address, standing: Standing::InStep, acknowledged: None, unanswered: None };
        replica.go_missing("this server has restarted", &mut self.news);
        self.all.push(replica);
        self.sum_up();
    }

    /// Takes in who is online and what each has acknowledged.
    pub fn observe(&mut self, replication: &Replication) {
        for (address, _) in &replication.online {
            if !self.all.iter().any(|replica| replica.address == *address) {
                let standing = Standing::Joining { from_offset: replication.offset };
                self.all.push(Replica {
                    address: address.clone(),
                    standing,
                    acknowledged: None,
                    unanswered: None,
                });
            }
        }
        for replica in &mut self.all {
            // A replica that has reconnected is listed twice until its old connection times out.
            let lines = replication.online.iter().filter(|(address, _)| *address == replica.address);
            let was_online = replica.acknowledged.is_some();
            replica.acknowledged = lines.map(|&(_, offset)| offset).max();
            let Some(acknowledged) = replica.acknowledged else {
                replica.unanswered = None;
                if replica.standing == Standing::InStep {
                    replica.go_missing("it has disconnected", &mut self.news);
                }
                continue;
            };
            self.is_request_due |= replica.is_missing() && !was_online;
            if replica.unanswered.is_none_or(|asked| acknowledged < asked.offset) {
                continue;
            }
            replica.unanswered = Some(self.last_asked).filter(|asked| acknowledged < asked.offset);
            if replica.standing == Standing::Lagging {
                // It may still lack writes that were answered since it was asked.
                replica.standing = Standing::Joining { from_offset: replication.offset };
                (replica.unanswered, self.is_request_due) = (None, true);
            } else if replica.standing != Standing::InStep {
                replica.standing = Standing::InStep;
                replica.tell("is in step.", &mut self.news);
            }
        }
        self.all.retain(|replica| replica.acknowledged.is_some() || replica.is_missing());
        self.sum_up();
    }

    /// Whether a request at this offset could tell anything new.
    pub fn is_worth_asking(&self, offset: u64) -> bool {
        self.all.iter().any(|replica| {
            replica.acknowledged.is_some_and(|read| read < offset || replica.standing != Standing::InStep)
        })
    }

    pub fn note_request(&mut self, offset: u64, at_us: u64) {
        self.last_asked = Asked { offset, at_us };
        for replica in self.all.iter_mut().filter(|replica| replica.acknowledged.is_some()) {
            replica.unanswered.get_or_insert(self.last_asked);
        }
        self.sum_up();
    }

    /// Gives up on the requests that were sent by `asked_us`.
    pub fn time_out(&mut self, asked_us: u64) {
        const SILENCE: &str = "it did not acknowledge within seckill.wait-timeout";
        for replica in &mut self.all {
            if replica.unanswered.take_if(|asked| asked.at_us <= asked_us).is_none() {
                continue;
            }
            match replica.standing {
                Standing::InStep => replica.go_missing(SILENCE, &mut self.news),
                Standing::Joining { .. } => {
                    replica.standing = Standing::Lagging;
                    replica.tell(&format!("is not in step yet: {SILENCE}."), &mut self.news);
                }
                Standing::Lagging | Standing::Missing { .. } => {}
            }
            self.is_request_due |= replica.is_missing();
        }
        self.sum_up();
    }

    /// Runs the grace of each missing replica for `elapsed_ms`, or with `None` starts it again.
    pub fn run_grace(&mut self, elapsed_ms: Option<u64>, grace_ms: u64) {
        for replica in &mut self.all {
            if let Standing::Missing { grace_used_ms } = &mut replica.standing {
                *grace_used_ms = elapsed_ms.map_or(0, |elapsed_ms| *grace_used_ms + elapsed_ms);
            }
        }
        if elapsed_ms.is_some() {
            self.go_on_without(grace_ms, "its grace has ended");
        }
    }

    /// Stops waiting for those that have been missing for `grace_ms`.
    pub fn go_on_without(&mut self, grace_ms: u64, cause: &str) {
        for replica in &mut self.all {
            if matches!(replica.standing, Standing::Missing { grace_used_ms } if grace_used_ms >= grace_ms) {
                replica.standing = Standing::Lagging;
                replica.tell(&format!("is no longer waited for: {cause}."), &mut self.news);
            }
        }
        self.all.retain(|replica| replica.acknowledged.is_some() || replica.is_missing());
        self.sum_up();
    }

    pub fn forget_all(&mut self, cause: &str) {
        let had_any = self.promotable().next().is_some();
        let news = had_any.then(|| format!("No replica is in step or missing any more: {cause}."));
        *self = Self { news: self.news.drain(..).chain(news).collect(), ..Self::default() };
    }

    /// How far every replica that is waited for has read. `None` while one is missing.
    pub fn offset_of_all(&self) -> Option<u64> {
        self.all.iter().try_fold(u64::MAX, |lowest, replica| match replica.standing {
            Standing::Missing { .. } => None,
            Standing::Lagging => Some(lowest),
            Standing::InStep => Some(lowest.min(replica.acknowledged?)),
            Standing::Joining { from_offset } => Some(lowest.min(replica.acknowledged?.max(from_offset))),
        })
    }

    /// How far at least `count` replicas have read, if that many are online.
    pub fn offset_of(&self, count: usize) -> Option<u64> {
        let mut offsets: Vec<_> = self.all.iter().filter_map(|replica| replica.acknowledged).collect();
        offsets.sort_unstable_by(|a, b| b.cmp(a));
        count.checked_sub(1).map_or(Some(u64::MAX), |nth| offsets.get(nth).copied())
    }

    fn sum_up(&mut self) {
        let online = || self.all.iter().filter(|replica| replica.acknowledged.is_some());
        self.online = online().count();
        self.has_unasked = online().any(|it| it.standing != Standing::InStep && it.unanswered.is_none());
        self.demand = if self.missing() != 0 {
            Demand::Refuse
        } else if self.all.iter().all(|replica| replica.standing == Standing::Lagging) {
            Demand::Nothing
        } else {
            Demand::Wait
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn see(replicas: &mut Replicas, offset: u64, online: &[(&str, u64)]) {
        let online = online.iter().map(|&(address, read)| (address.to_owned(), read)).collect();
        replicas.observe(&Replication { offset, online });
    }

    fn one_in_step() -> Replicas {
        let mut replicas = Replicas::default();
        see(&mut replicas, 0, &[("a", 0)]);
        replicas.note_request(10, 0);
        see(&mut replicas, 10, &[("a", 10)]);
        assert_eq!((replicas.in_step(), replicas.demand), (1, Demand::Wait));
        replicas
    }

    #[test]
    fn a_new_replica_delays_only_later_writes_and_only_once() {
        let mut replicas = one_in_step();
        see(&mut replicas, 30, &[("a", 40), ("b", 0)]);
        assert_eq!(replicas.offset_of_all(), Some(30));
        replicas.note_request(40, 5);
        see(&mut replicas, 40, &[("a", 40), ("b", 0)]);
        replicas.time_out(5);
        assert_eq!((replicas.offset_of_all(), replicas.in_step(), replicas.missing()), (Some(40), 1, 0));
    }

    #[test]
    fn a_lagging_replica_is_in_step_only_once_it_has_what_was_answered_without_it() {
        let mut replicas = Replicas::default();
        see(&mut replicas, 0, &[("a", 0)]);
        replicas.note_request(10, 0);
        replicas.time_out(0);
        assert_eq!(replicas.demand, Demand::Nothing);
        replicas.note_request(20, 1);
        see(&mut replicas, 50, &[("a", 20)]);
        assert_eq!((replicas.demand, replicas.in_step(), replicas.is_request_due), (Demand::Wait, 0, true));
        replicas.note_request(50, 2);
        see(&mut replicas, 50, &[("a", 50)]);
        assert_eq!(replicas.in_step(), 1);
    }

    #[test]
    fn the_grace_starts_again_when_touch_is_lost() {
        let mut replicas = one_in_step();
        see(&mut replicas, 10, &[]);
        for (elapsed_ms, demand) in [
            (Some(99), Demand::Refuse),
            (None, Demand::Refuse),
            (Some(99), Demand::Refuse),
            (Some(1), Demand::Nothing),
        ] {
            replicas.run_grace(elapsed_ms, 100);
            assert_eq!(replicas.demand, demand);
        }
        assert_eq!(replicas.promotable().count(), 0);
    }

    #[test]
    fn another_address_does_not_stand_in_for_a_missing_replica() {
        let mut replicas = one_in_step();
        see(&mut replicas, 10, &[("b", 10)]);
        replicas.note_request(10, 1);
        see(&mut replicas, 10, &[("b", 10)]);
        assert_eq!((replicas.in_step(), replicas.missing(), replicas.offset_of_all()), (1, 1, None));
    }
}
