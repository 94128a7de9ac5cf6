//! Each way in which a wait ends, and what is counted of it.

use super::{field, start};
use crate::engine::reply::Reply;
use crate::world::World;

#[track_caller]
fn assert_waiting(world: &mut World, count: u64) {
    assert_eq!((field(world, "l", "waiters"), world.primary.info("waiters")), (count.into(), count));
}

pub fn play(world: &mut World) {
    world.call("seckill.lock l 60000 TOKEN holder");
    let mut wait = |options: &str| start(world, &format!("seckill.lock l 60000 {options}")).0;
    let [leaver, stayer] = ["TOKEN twin BLOCK 0"; 2].map(&mut wait);
    let withdrawn = ["TOKEN withdrawn BLOCK 0"; 2].map(&mut wait);
    let (last, impatient) = (wait("TOKEN last BLOCK 0"), wait("BLOCK 100"));
    assert_waiting(world, 6);

    world.disconnect(leaver);
    assert_waiting(world, 5);
    assert_eq!(world.call("seckill.unlock l withdrawn"), Reply::Integer(0));
    assert_eq!(world.run_for(1), withdrawn.map(|client| (client, Reply::Nil)));
    assert_waiting(world, 3);
    assert_eq!((world.run_for(90), world.run_for(10)), (vec![], vec![(impatient, Reply::Nil)]));
    assert_waiting(world, 2);

    world.call("seckill.create s 9");
    assert_eq!(world.call("seckill.decr s LOCK l twin").status(), "NOTOWNER");
    for (holder, next) in [("holder", stayer), ("twin", last)] {
        assert_eq!(world.call(&format!("seckill.decr s LOCK l {holder}")).status(), "OK");
        world.call(&format!("seckill.unlock l {holder}"));
        assert!(matches!(world.run_for(1)[..], [(client, Reply::Grant { .. })] if client == next));
    }
    assert_waiting(world, 0);

    assert_eq!(world.call("seckill.unlock l holder"), Reply::Integer(0));
    assert_eq!(world.call("seckill.renew l holder 10"), Reply::Integer(0));
    let counted = ["grants", "timed_out_waits", "unlocks_of_lost_locks", "renewals_of_lost_locks"];
    assert_eq!(counted.map(|name| world.primary.info(name)), [3, 1, 1, 1]);
    assert_eq!(world.primary.info("scheduled_tasks"), 0, "a queue was left behind");
}
