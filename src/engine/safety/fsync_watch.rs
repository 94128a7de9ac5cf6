//! Whether an fsync of the AOF is running, without asking the server in every turn. Asking takes as long as
//! serving a client.
//!
//! With `appendfsync everysec`, some servers start an fsync with the first write in each second of the clock,
//! and others with the first write that comes a second after the last fsync. The watch stops asking only
//! while neither rule could start one.

/// The server goes by a time that it has read a little earlier.
const MARGIN_MS: u64 = 20;

#[derive(Default)]
pub struct FsyncWatch {
    /// When none was last known to be running, and whether one has been seen since.
    idle_ms: u64,
    is_running: bool,
    /// The last fsync that was seen began no earlier than this.
    began_ms: u64,
    /// A second of the clock that has had its fsync.
    done_second: u64,
}

impl FsyncWatch {
    /// For the first write of a turn. The server writes the AOF between any two calls, unless it is syncing.
    pub fn is_syncing(&mut self, now_ms: u64, ask: impl FnOnce() -> bool) -> bool {
        let second = now_ms / 1000;
        let is_too_soon = (self.began_ms..self.began_ms + 1000 - MARGIN_MS).contains(&now_ms);
        if !self.is_running && is_too_soon && second == self.done_second {
            self.idle_ms = now_ms;
            return false;
        }
        let is_running = ask();
        if is_running && !self.is_running {
            self.began_ms = self.idle_ms;
        } else if !is_running {
            if (second * 1000 + MARGIN_MS..=now_ms).contains(&self.idle_ms) && !self.is_running {
                self.done_second = second;
            }
            self.idle_ms = now_ms;
        }
        self.is_running = is_running;
        is_running
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives how many of the turns asked.
    fn serve(seed: u64, longest_gap_ms: u64, is_due: fn(u64, u64) -> bool) -> usize {
        let (mut random, mut watch) = (fastrand::Rng::with_seed(seed), FsyncWatch::default());
        let (mut now_ms, mut began_ms, mut ends_ms, mut asked) = (1_000_000 + random.u64(..1000), 0, 0, 0);
        for _ in 0..20_000 {
            now_ms += random.u64(..=longest_gap_ms);
            let is_running = now_ms < ends_ms;
            let ask = || {
                asked += 1;
                is_running
            };
            assert_eq!(watch.is_syncing(now_ms, ask), is_running, "seed {seed} at {now_ms}");
            let cached_ms = now_ms - random.u64(..MARGIN_MS / 2);
            if !is_running && is_due(cached_ms, began_ms) {
                (began_ms, ends_ms) = (cached_ms, now_ms + random.u64(3..10 * longest_gap_ms));
            }
        }
        asked
    }

    #[test]
    fn it_is_always_right_and_seldom_asks_a_busy_server_by_either_rule() {
        let rules: [fn(u64, u64) -> bool; 2] = [
            |now_ms, began_ms| now_ms / 1000 > began_ms / 1000,
            |now_ms, began_ms| now_ms >= began_ms + 1000,
        ];
        for (seed, is_due) in (0..20).zip(rules.into_iter().cycle()) {
            assert!(serve(seed, 2, is_due) < 2000);
            [30, 400].into_iter().for_each(|longest_gap_ms| _ = serve(seed, longest_gap_ms, is_due));
        }
    }
}
