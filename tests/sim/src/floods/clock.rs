//! The wall clock steps back, or forward and back.

use super::sales::sale;
use crate::engine::reply::Reply;
use crate::world::World;

const HOUR_MS: i64 = 3_600_000;

pub fn clock_steps(world: &mut World) {
    for steps in [&[-HOUR_MS][..], &[HOUR_MS, -HOUR_MS]] {
        let (waiter, impatient) = (world.connect(), world.connect());
        world.call("SET plain holder");
        world.send(waiter, "seckill.lock plain 1 BLOCK 0");
        world.send(impatient, "seckill.lock plain 1 BLOCK 2000");
        world.call("seckill.create s 99 RETAIN 4000");
        world.run_for(10);
        for (round, &step_ms) in steps.iter().enumerate() {
            world.call(&format!("seckill.decr s ORDER before{round}"));
            world.clock.step_ms(step_ms);
            assert!(world.run_for(300).is_empty(), "a step of the clock ended a wait");
        }
        world.call("seckill.decr s ORDER after");
        assert!(world.run_for(1800) == [(impatient, Reply::Nil)], "a wait did not time out");
        world.call("DEL plain");
        assert_eq!(world.run_for(20).len(), 1, "a waiter for a plain lock was not served");
        world.run_for(3000);
        assert!(sale(world, "s").order(b"after").is_none(), "RETAIN stopped");
    }
}
