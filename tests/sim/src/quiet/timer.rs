//! The timer fires when something is due, and not otherwise.

use super::{expect_after, start};
use crate::world::World;

pub fn play(world: &mut World) {
    let expired = |count| move |world: &World| world.primary.info("expired_holds") == count;
    world.call("seckill.create far 1");
    world.call("seckill.create near 2");
    world.call("seckill.decr far ORDER o HOLD 5000");
    // Each is due before the next cron, and before whatever was due first until then.
    world.call("seckill.decr near ORDER later HOLD 60");
    world.call("seckill.decr near ORDER sooner HOLD 30");
    expect_after(world, 30, "the sooner hold expired", expired(1));
    expect_after(world, 27, "the later hold expired", expired(2));

    let fired = world.timers_fired;
    expect_after(world, 4937, "a far hold expired", expired(3));
    assert!(world.timers_fired - fired <= 2, "the timer fired with nothing to do");
    assert_eq!(world.primary.host.timer_us, None);

    world.call("seckill.decr far ORDER paused HOLD 20");
    world.primary.host.is_paused = true;
    let fired = world.timers_fired;
    world.run_for(520);
    assert!(world.timers_fired - fired <= 60, "the timer spun during a pause");
    assert!((495..=505).contains(&world.primary.info("background_lag_ms")), "the lag is misreported");
    world.primary.host.is_paused = false;
    world.run_for(12);
    assert!(expired(4)(world) && world.primary.info("background_lag_ms") == 0, "a pause left work undone");

    start(world, "seckill.lock l 40");
    start(world, "seckill.lock l 40 BLOCK 0");
    expect_after(world, 35, "a waiter got a lapsed lock", |world| world.primary.info("grants") == 2);
}
