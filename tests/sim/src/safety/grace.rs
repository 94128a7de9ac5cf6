//! A primary on default settings loses its replica, with and without Sentinels or a cluster around it.

use super::disk::Disk;
use crate::engine::Engine;
use crate::engine::host::ClusterPeers;
use crate::engine::safety::Start;
use crate::server::Server;
use crate::world::World;

const GRACE_MS: u64 = 15_000;
/// The grace is counted at each cron.
const MARGIN_MS: u64 = 250;

fn buy(world: &mut World) -> String {
    let client = world.connect();
    world.send(client, "seckill.decr s");
    world.run_for(5).pop().map_or("no reply".into(), |(_, reply)| reply.status().into())
}

fn lose_replica(world: &mut World) {
    world.attach_replica();
    assert_eq!((buy(world).as_str(), world.primary.info("replicas_in_step")), ("OK", 1));
    world.detach_replica();
}

#[track_caller]
fn assert_refuses_for(world: &mut World, length_ms: u64) {
    world.run_for(length_ms - MARGIN_MS);
    assert_eq!((buy(world).as_str(), world.primary.info("selling")), ("NOREPLICAS", 0));
}

#[track_caller]
fn assert_resumes_after(world: &mut World, length_ms: u64) {
    assert_refuses_for(world, length_ms);
    world.run_for(2 * MARGIN_MS);
    assert_eq!((buy(world).as_str(), world.primary.info("replicas_missing")), ("OK", 0));
}

fn start_without_data(world: &mut World, disk: &Disk) {
    world.primary = Server::new(&world.clock, 0);
    let start = Start { is_start_up: true, boot_id: 1, snapshot_id: 0, aof_position: None };
    world.primary.callback(|engine, host| engine.on_start(host, disk.map(), &start));
}

pub fn play(world: &mut World) {
    let disk = Disk::default();
    world.detach_replica();
    start_without_data(world, &disk);
    world.call("seckill.create s 99");
    lose_replica(world);
    assert_resumes_after(world, GRACE_MS);

    // A primary that was frozen may have been replaced meanwhile.
    lose_replica(world);
    assert_refuses_for(world, GRACE_MS / 2);
    world.clock.pass_us(1000 * 2 * GRACE_MS);
    assert_resumes_after(world, GRACE_MS);

    world.primary.host.sentinels = 3;
    world.on_primary(Engine::on_cron);
    lose_replica(world);
    world.primary.host.sentinels = 1;
    assert_refuses_for(world, 2 * GRACE_MS);
    world.primary.host.sentinels = 2;
    assert_resumes_after(world, GRACE_MS);

    let peers = |in_touch| Some(ClusterPeers { primaries: 4, in_touch, timeout_ms: 2 * GRACE_MS });
    world.primary.host.peers = peers(2);
    lose_replica(world);
    assert_refuses_for(world, 3 * GRACE_MS);
    world.primary.host.peers = peers(3);
    assert_resumes_after(world, 2 * GRACE_MS);

    lose_replica(world);
    assert_refuses_for(world, 1000);
    world.call("seckill.recover");
    assert_eq!(buy(world), "OK");

    // A primary that has lost its sales asks for a promotion, however long that takes.
    lose_replica(world);
    start_without_data(world, &disk);
    world.run_for(3 * GRACE_MS);
    assert_eq!(world.call("seckill.lock l 1000").status(), "NOREPLICAS");
    world.attach_replica();
}
