//! Floods of `MLOCK`s, and of requests that compete with them.

use crate::world::World;

/// The background time for each of 100 hand-overs, in which two clients pass each of these locks between them.
fn hand_over_us(world: &mut World, keys: &[&str]) -> u64 {
    const ROUNDS: u64 = 100;
    let (client, before_us) = (world.connect(), world.background_us);
    for (round, key) in (0..ROUNDS).zip(keys.iter().cycle()) {
        let [from, to] = [0, 1].map(|next| (round / keys.len() as u64 + next) % 2);
        world.send(client, &format!("seckill.lock {key} 600000 TOKEN t{to} BLOCK 0"));
        world.run_for(1);
        world.call(&format!("seckill.unlock {key} t{from}"));
        assert!(world.run_for(3).iter().any(|(_, reply)| reply.fence().is_some()), "a hand-over was late");
    }
    (world.background_us - before_us) / ROUNDS
}

/// Hand-overs beside 1,000 `MLOCK`s of 32 keys, which cannot be served and are letting others pass.
pub fn crowd(world: &mut World) {
    let others: String = (0..30).map(|key| format!(" k{key}")).collect();
    // With `a` held throughout, the waiters stay there. Otherwise they follow whichever lock is busy.
    for (order, keys, most_extra_us) in [(["a", "b"], &["b"][..], 10), (["b", "a"], &["a", "b"], 400)] {
        for key in order {
            world.call(&format!("DEL {key}"));
            world.call(&format!("seckill.lock {key} 600000 TOKEN t0"));
        }
        let alone_us = hand_over_us(world, keys);
        let waiters: Vec<_> = (0..1000).map(|_| world.connect()).collect();
        for &waiter in &waiters {
            world.send(waiter, &format!("seckill.mlock 32 a b{others} 10 BLOCK 0"));
        }
        assert!(world.run_for(1100).is_empty());
        let beside_us = hand_over_us(world, keys);
        assert!(beside_us <= alone_us + most_extra_us, "a hand-over took {beside_us} µs, not {alone_us}");
        waiters.into_iter().for_each(|waiter| world.disconnect(waiter));
        world.run_for(2100);
    }
}

/// Readers of `b` and `c` always overlap. Each lock is reserved for another `MLOCK` that can never be served,
/// with phases that differ. An `MLOCK` of both, which is behind those two, is served all the same.
pub fn starvation(world: &mut World) {
    world.call("seckill.lock stuck 600000");
    let both = world.connect();
    for tick in 0..300 {
        let reader = world.connect();
        world.send(reader, &format!("seckill.lock {} 1500 SHARED 0 BLOCK 0", ["b", "c"][tick % 2]));
        let request = match tick {
            5 => Some((world.connect(), "stuck b")),
            17 => Some((world.connect(), "stuck c")),
            30 => Some((both, "b c")),
            _ => None,
        };
        request.inspect(|(client, keys)| world.send(*client, &format!("seckill.mlock 2 {keys} 10 BLOCK 0")));
        if world.run_for(100).iter().any(|(client, reply)| *client == both && reply.fence().is_some()) {
            return;
        }
    }
    panic!("an MLOCK starved");
}
