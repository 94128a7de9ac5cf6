//! Who passes a waiting `MLOCK`, and when.

use super::start;
use crate::engine::host::ClientId;
use crate::world::World;

/// Whether a token that does not wait gets `b` now. It releases it again.
fn can_take_b(world: &mut World, token: &str) -> bool {
    let is_granted = world.call(&format!("seckill.lock b 1000 TOKEN {token}")).fence().is_some();
    world.call(&format!("seckill.unlock b {token}"));
    is_granted
}

fn granted_within(world: &mut World, length_ms: u64) -> Vec<ClientId> {
    let replies = world.run_for(length_ms).into_iter();
    replies.filter(|(_, reply)| reply.fence().is_some()).map(|(client, _)| client).collect()
}

fn clear(world: &mut World) {
    world.disconnect_all();
    ["DEL a", "DEL b", "DEL c"].into_iter().for_each(|line| drop(world.call(line)));
    world.run_for(2100);
    assert_eq!(world.primary.info("scheduled_tasks"), 0, "a reservation outlived its waiters");
}

pub fn play(world: &mut World) {
    for count in [1, 20] {
        many_waiters_reserve_a_lock_as_one_does(world, count);
        clear(world);
    }
    for offsets_ms in [&[0][..], &[0, 0], &[0, 500], &[0, 300, 700]] {
        resent_waiters_leave_the_lock_open(world, offsets_ms);
        clear(world);
    }
    for mode in ["", " SHARED 0"] {
        a_holder_that_waits_passes_at_the_hand_over(world, mode);
        clear(world);
    }
    a_waiter_is_served_in_turn_while_the_lock_is_open(world);
}

fn many_waiters_reserve_a_lock_as_one_does(world: &mut World, count: u64) {
    world.call("seckill.lock a 600000 TOKEN holder");
    let start_ms = world.now_ms();
    for tick in 0..140 {
        if tick % 5 == 0 && tick / 5 < count {
            let client = world.connect();
            world.send(client, "seckill.mlock 2 a b 1000 BLOCK 0");
        }
        world.run_for(start_ms + tick * 100 + 50 - world.now_ms());
        let is_open = matches!(tick, 10..20 | 40..60 | 100..140);
        assert_eq!(can_take_b(world, "other"), is_open, "behind {count} MLOCKs, at tick {tick}");
        assert!(can_take_b(world, "holder"), "an MLOCK stopped the holder that it waits for");
    }
}

fn resent_waiters_leave_the_lock_open(world: &mut World, offsets_ms: &[u64]) {
    const REQUEST: &str = "seckill.mlock 2 a b 1000 BLOCK 1000";
    world.call("seckill.lock a 600000 TOKEN holder");
    let (mut refused_since_ms, mut grants) = (world.now_ms(), 0);
    for tick in 0..1000 {
        for _ in offsets_ms.iter().filter(|&&offset_ms| offset_ms == tick * 10) {
            let client = world.connect();
            world.send(client, REQUEST);
        }
        world.run_for(10).into_iter().for_each(|(client, _)| world.send(client, REQUEST));
        assert!(can_take_b(world, "holder"), "an MLOCK stopped the holder that it waits for");
        if can_take_b(world, "other") {
            (refused_since_ms, grants) = (world.now_ms(), grants + 1);
        }
        assert!(world.now_ms() - refused_since_ms <= 1020, "resent MLOCKs kept a free lock reserved");
    }
    assert!(grants >= 450, "resent MLOCKs let only {grants} of 1,000 requests pass");
}

fn a_holder_that_waits_passes_at_the_hand_over(world: &mut World, mode: &str) {
    world.call("seckill.lock b 600000 TOKEN first");
    world.call(&format!("seckill.lock a 600000 TOKEN holder{mode}"));
    let [both, other, holder] = [
        "seckill.mlock 2 a b 1000 TOKEN both BLOCK 0",
        "seckill.lock b 1000 BLOCK 0",
        "seckill.lock b 1000 TOKEN holder BLOCK 0",
    ]
    .map(|line| start(world, line).0);
    for (release, next) in [
        ("seckill.unlock b first", holder),
        ("seckill.munlock 2 a b holder", both),
        ("seckill.unlock b both", other),
    ] {
        world.call(release);
        assert_eq!(granted_within(world, 5), [next], "after {release}");
    }
}

fn a_waiter_is_served_in_turn_while_the_lock_is_open(world: &mut World) {
    world.call("seckill.lock a 600000 TOKEN holder");
    start(world, "seckill.mlock 2 a b 1000 BLOCK 0");
    world.run_for(1100);
    world.call("seckill.lock b 600000 TOKEN first");
    let (both, _) = start(world, "seckill.mlock 2 b c 1000 BLOCK 0");
    start(world, "seckill.lock b 1000 BLOCK 0");
    world.call("seckill.unlock b first");
    assert!(!can_take_b(world, "other"), "a request slipped in before a hand-over");
    assert_eq!(granted_within(world, 5), [both]);
}
