//! Hash slots, which of them are arriving on this node, and which other nodes it hears from.

use std::time::{Duration, Instant};

use super::call::CallMode;
use super::context::Ctx;
use super::string::Str;
use crate::engine::host::ClusterPeers;

const SLOTS: u16 = 16384;

/// The API has this only from Redis 7.4.
pub fn slot_of(key: &[u8]) -> u16 {
    let tag = key.iter().position(|&byte| byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        rest.iter().position(|&byte| byte == b'}').filter(|&length| length != 0).map(|length| &rest[..length])
    });
    checksum(tag.unwrap_or(key)) % SLOTS
}

fn checksum(bytes: &[u8]) -> u16 {
    crc16::State::<crc16::XMODEM>::calculate(bytes)
}

/// `prefix`, which must have no brace, and two more bytes that put the name in `slot`.
pub fn name_in_slot(prefix: &[u8], slot: u16) -> Vec<u8> {
    // The checksum takes the last two bytes by XOR and then shifts sixteen times, so undo the shifts.
    let unshift = |state: u16| if state & 1 == 0 { state >> 1 } else { ((state ^ 0x1021) >> 1) | 0x8000 };
    let before_shifts = (0..16).fold(slot, |state, _| unshift(state));
    [prefix, &(before_shifts ^ checksum(prefix)).to_be_bytes()].concat()
}

/// The slots that are arriving key by key. Asking is slow in a large cluster, and every key of a slot would ask.
#[derive(Default)]
pub struct Importing(Option<(Instant, Vec<u16>)>);

impl Importing {
    const REMEMBERED_FOR: Duration = Duration::from_millis(100);

    pub fn has(&mut self, ctx: &mut Ctx, key: &[u8]) -> bool {
        self.0.take_if(|(asked, _)| asked.elapsed() >= Self::REMEMBERED_FOR);
        let (_, slots) = self.0.get_or_insert_with(|| (Instant::now(), importing_slots(&nodes(ctx))));
        slots.contains(&slot_of(key))
    }
}

pub fn nodes(ctx: &mut Ctx) -> String {
    let nodes = ctx.call(CallMode::Local, c"CLUSTER", &[&Str::new("NODES")]).unwrap_or_default();
    String::from_utf8_lossy(&nodes).into_owned()
}

/// A node is pinged at least twice in each `timeout_ms`. Waiting for its flag to say that it has failed
/// would take longer than a grace, so a ping that is unanswered for a short while counts already.
pub fn peers(nodes: &str, now_ms: u64, timeout_ms: u64) -> ClusterPeers {
    let mut peers = ClusterPeers { primaries: 0, in_touch: 0, timeout_ms };
    for line in nodes.lines() {
        let words: Vec<_> = line.split(' ').take(9).collect();
        let [_, _, flags, _, ping_sent_ms, _, _, link, _first_slots] = words[..] else { continue };
        let is_unanswered = ping_sent_ms.parse().is_ok_and(|sent_ms: u64| {
            sent_ms != 0 && now_ms.saturating_sub(sent_ms) > (timeout_ms / 4).min(2000)
        });
        let has_flag = |wanted: &[&str]| flags.split(',').any(|flag| wanted.contains(&flag));
        let is_heard =
            has_flag(&["myself"]) || !(has_flag(&["fail", "fail?"]) || is_unanswered || link != "connected");
        peers.primaries += 1;
        peers.in_touch += u64::from(is_heard);
    }
    peers
}

/// `CLUSTER NODES` lists them as `[slot-<-source]`, and only on the line of the node that was asked.
fn importing_slots(nodes: &str) -> Vec<u16> {
    nodes
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('[')?.split_once("-<-")?.0.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_follow_hash_tags() {
        assert_eq!(slot_of(b"123456789"), 0x31c3);
        for (key, hashed) in
            [("{a}b", "a"), ("x{a}{b}", "a"), ("{{a}}", "{a"), ("{}{a}", "{}{a}"), ("a{b", "a{b")]
        {
            assert_eq!(slot_of(key.as_bytes()), checksum(hashed.as_bytes()) % SLOTS, "{key}");
        }
    }

    #[test]
    fn only_slots_that_arrive_count_as_importing() {
        let nodes = "a 127.0.0.1:1@2 myself,master - 0 0 1 connected 0-9 [7->-b] [93-<-b] [94-<-b]\nb [::1]:3@4 master 10-99\n";
        assert_eq!(importing_slots(nodes), [93, 94]);
    }

    #[test]
    fn a_primary_with_an_old_ping_or_a_failure_is_out_of_touch() {
        let nodes = "a :1@2 myself,master - 0 0 1 connected 0-9\nb :3@4 master,nofailover - 9000 0 1 connected 10\n\
                     c :5@6 master - 7000 0 1 connected 11\nd :7@8 master,fail? - 0 0 1 connected 12\n\
                     e :9@1 slave a 0 0 1 connected\nf :2@3 master - 0 0 1 connected\n";
        let found = peers(nodes, 10_000, 15_000);
        assert_eq!((found.primaries, found.in_touch), (4, 2));
    }

    #[test]
    fn every_slot_has_a_name() {
        assert!((0..SLOTS).all(|slot| slot_of(&name_in_slot(b"prefix:", slot)) == slot));
    }
}
