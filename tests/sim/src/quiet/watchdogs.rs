//! Each way in which a watchdog ends, and nothing of it is left.

use super::{expect_after, field, start};
use crate::engine::reply::Reply;
use crate::world::World;

fn is_free(world: &World) -> bool {
    world.primary.peek("l").is_none()
}

#[track_caller]
fn assert_unwatched(world: &mut World) {
    world.run_for(2);
    let left = ["watched_locks", "scheduled_tasks"].map(|field| world.primary.info(field));
    assert_eq!(left, [0, 0], "a watch was left behind");
}

pub fn play(world: &mut World) {
    for mode in ["", " SHARED 0"] {
        let lock = |options: &str| format!("seckill.lock l 300 TOKEN t {options}{mode}");

        start(world, &lock("WATCHDOG 1050"));
        assert!(matches!(field(world, "l", "watchdog"), Reply::Integer(1044..=1046)));
        expect_after(world, 1350, "a lock watched to its maximum ended", is_free);
        assert_unwatched(world);

        let (outer, _) = start(world, &lock("WATCHDOG 60000"));
        let (inner, _) = start(world, &lock("WATCHDOG 60000 ENTRY inner"));
        world.disconnect(outer);
        assert!(matches!(field(world, "l", "watchdog"), Reply::Integer(59_000..)));
        world.run_for(1050);
        world.disconnect(inner);
        expect_after(world, 300, "the last lease ended", is_free);
        assert_unwatched(world);

        for ending in ["seckill.unlock l t", "DEL l"] {
            start(world, &lock("WATCHDOG 60000"));
            assert_eq!(world.primary.info("watched_locks"), 1);
            world.call(ending);
            assert_eq!(world.primary.info("watched_locks"), 0, "a watch outlived {ending}");
            // A shared lock's visit is dropped at the next cron.
            world.run_for(100);
            assert_unwatched(world);
        }

        start(world, &lock("WATCHDOG 60000"));
        start(world, "seckill.renew l t 300 WATCHDOG 100");
        expect_after(world, 400, "a lock whose watch was cut short ended", is_free);
        assert_unwatched(world);
    }

    for token in 0..300 {
        start(world, &format!("seckill.lock l 60000 TOKEN t{token} SHARED 0 WATCHDOG 60000"));
    }
    world.call("DEL l");
    world.run_for(100);
    assert_unwatched(world);
}
