//! Floods of waiters.

use std::collections::BTreeMap;

use crate::world::World;

/// 2,000 locks each pass between two clients without pause. A watched lock and a timeout keep their times.
pub fn handover_flood(world: &mut World) {
    const LOCKS: u64 = 2000;
    let (holder, impatient) = (world.connect(), world.connect());
    world.send(holder, "seckill.lock watched 300 TOKEN holder WATCHDOG 600000");
    let first = impatient + 1;
    let lock = |client: u64| format!("seckill.lock l{} 60000 TOKEN t{client} BLOCK 0", client % LOCKS);
    // Held replies are sent together, which would count as a stall. So only the hand-overs wait for the replica.
    for number in 0..2 * LOCKS {
        let client = world.connect();
        let option = if number < LOCKS { "NOWAIT" } else { "BLOCK 0" };
        world.send(client, &lock(client).replace("BLOCK 0", option));
    }
    let (mut asked_ms, mut grants) = (None, vec![0; LOCKS as usize]);
    while world.now_ms() < 1000 {
        if asked_ms.is_none() {
            asked_ms = Some(world.now_ms());
            world.send(impatient, "seckill.lock watched 300 BLOCK 100");
        }
        for (client, reply) in world.turn(1000) {
            if client == impatient {
                asked_ms = None;
            } else if client >= first && reply.fence().is_some() {
                grants[(client % LOCKS) as usize] += 1;
                world.send(client, &format!("seckill.unlock l{} t{client} NOWAIT", client % LOCKS));
                world.send(client, &lock(client));
            }
        }
        let is_late = asked_ms.is_some_and(|asked_ms| world.now_ms() > asked_ms + 150);
        assert!(!is_late, "a timeout was late while locks were handed over");
        assert!(world.primary.peek("watched").is_some(), "a lease ran out while locks were handed over");
    }
    assert!(grants.iter().all(|&count| count >= 5), "a queue starved while others were served");
}

/// Thousands wait for one lock: with one token, as readers, and only to be withdrawn.
pub fn crowd(world: &mut World) {
    const WAITERS: usize = 5000;
    for (options, release, is_granted) in [
        ("TOKEN same", "seckill.unlock l first", true),
        ("SHARED 0", "seckill.unlock l first", true),
        ("TOKEN same", "seckill.unlock l same", false),
    ] {
        world.call("DEL l");
        world.call("seckill.lock l 60000 TOKEN first");
        for _ in 0..WAITERS {
            let client = world.connect();
            world.send(client, &format!("seckill.lock l 60000 BLOCK 0 WATCHDOG 60000 {options}"));
        }
        assert!(world.run_for(100).is_empty());
        world.call(release);
        let answered =
            world.run_for(300).iter().filter(|(_, reply)| reply.fence().is_some() == is_granted).count();
        assert_eq!(answered, WAITERS, "a crowd with {options} was not answered");
    }
}

/// Readers of two locks always overlap, and each holds for longer than an `MLOCK` first stops others.
/// A writer and an `MLOCK` are served all the same.
pub fn overlapping_readers(world: &mut World) {
    for (request, within_ms) in
        [("seckill.lock a 10 BLOCK 0", 1600), ("seckill.mlock 2 a b 10 BLOCK 0", 4100)]
    {
        let (start_ms, writer) = (world.now_ms(), world.connect());
        let mut granted_ms = BTreeMap::new();
        for round in 0..80 {
            let reader = world.connect();
            world.send(reader, &format!("seckill.lock {} 1500 SHARED 0 BLOCK 0", ["a", "b"][round % 2]));
            if round == 20 {
                world.send(writer, request);
            }
            let replies = world.run_for(100);
            granted_ms.extend(replies.iter().map(|(client, _)| (*client, world.now_ms())));
        }
        let waited_ms = granted_ms.get(&writer).map(|granted_ms| granted_ms - start_ms - 2000);
        assert!(
            waited_ms.is_some_and(|waited_ms| waited_ms <= within_ms),
            "{request} starved: {waited_ms:?}"
        );
    }
}

/// The outer holder's connection closes, and an inner call comes before the timer has given the last lease.
pub fn inner_call_after_close(world: &mut World) {
    let (outer, inner) = (world.connect(), world.connect());
    world.send(outer, "seckill.lock l 3000 TOKEN t WATCHDOG 60000");
    world.run_for(900);
    world.disconnect(outer);
    world.send(inner, "seckill.lock l 20 TOKEN t ENTRY inner WATCHDOG 40");
    world.run_for(1);
    world.disconnect(inner);
    world.run_for(2900);
    assert!(world.primary.peek("l").is_some(), "an inner call took away the last lease");
    world.run_for(200);
    assert!(world.primary.peek("l").is_none(), "a lock outlived its last lease");
}
