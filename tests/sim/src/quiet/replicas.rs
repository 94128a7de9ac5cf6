//! Held replies with a replica that is well, frozen and gone.

use super::{field, start};
use crate::engine::reply::Reply;
use crate::engine::safety::{Config, WaitReplicas};
use crate::world::World;

#[track_caller]
fn assert_answer(world: &mut World, line: &str, status: &str) {
    assert_eq!(start(world, line).1.as_ref().map(Reply::status), Some(status), "{line}");
}

pub fn play(world: &mut World) {
    world.call("seckill.create s 9 HOLD 60000");
    world.call("SET counter 9");
    world.primary.engine.shared.safety.config =
        Config { wait_replicas: WaitReplicas::Count(1), wait_timeout_ms: 100, ..Config::default() };
    assert_answer(world, "seckill.decr s ORDER a", "OK");
    assert_answer(world, "seckill.lock held 60000 TOKEN t", "");

    world.is_link_frozen = true;
    let (buyer, reply) = start(world, "seckill.decr s ORDER b");
    assert_eq!((reply, world.primary.info("replies_awaiting_replicas")), (None, 1));
    assert_answer(world, "seckill.decr s 99 ORDER c", "SOLDOUT");
    let fired = world.timers_fired;
    assert!(world.run_for(85).is_empty(), "a reply was sent before its time");
    assert!(world.timers_fired - fired <= 85, "the timer spun while a reply was held");
    assert!(matches!(&world.run_for(10)[..], [(client, reply)] if *client == buyer && reply.is_unknown()));
    assert_eq!(world.primary.info("replies_timed_out"), 1);

    world.detach_replica();
    for taking in
        ["seckill.decr s ORDER c", "seckill.decr counter", "seckill.amend s a 1 more", "seckill.lock free 10"]
    {
        assert_answer(world, taking, "NOREPLICAS");
    }
    for other in ["seckill.decr s ORDER b", "seckill.confirm s a", "seckill.lock held 60000 TOKEN t"] {
        assert_answer(world, other, "UNREPLICATED");
    }
    assert_eq!(["held", "sold"].map(|name| field(world, "s", name)), [Reply::Integer(1), Reply::Integer(1)]);

    world.attach_replica();
    assert_answer(world, "seckill.decr s ORDER b", "OK");
    assert_eq!(field(world, "s", "held"), Reply::Integer(1));
}
