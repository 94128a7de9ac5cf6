//! Background work follows a value that is renamed, a stream that returns and a lease that is renewed.

use super::{expect_after, field, start};
use crate::engine::reply::Reply;
use crate::world::World;

pub fn play(world: &mut World) {
    world.call("seckill.create s 3 STREAM e");
    world.call("seckill.decr s ORDER o HOLD 50");
    world.call("RENAME s renamed");
    expect_after(world, 50, "a renamed sale's hold expired", |world| {
        world.primary.info("expired_holds") == 1
    });

    world.call("DEL e");
    for backlog in 1..=2 {
        world.call("seckill.decr renamed");
        world.run_for(2);
        assert_eq!(world.primary.info("event_backlog"), backlog);
    }
    world.call("MKSTREAM e");
    world.run_for(500);
    assert_eq!(world.primary.info("event_backlog"), 0);
    assert!(matches!(field(world, "renamed", "backlog"), Reply::Integer(0)), "an idle sale kept its events");

    for mode in ["", " SHARED 0"] {
        start(world, &format!("seckill.lock l 100 TOKEN t{mode}"));
        world.call("seckill.renew l t 300");
        world.call("seckill.renew l t 50");
        expect_after(world, 300, "a renewed lease ended", |world| world.primary.peek("l").is_none());
    }
}
