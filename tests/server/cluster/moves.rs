//! Timers, watchdogs, waiters and backlogs while a slot or a primary changes hands.

use harness::{Client, Cluster, Reply, Server, SlotMove, wait_until};

use crate::support::commands::{asking, error_code};

const NO_KEYS: [&str; 0] = [];

/// Two primaries, with a client of the owner of `{a}` and one of the node that it will move to.
struct Scene {
    cluster: Cluster,
    source: Client,
    target: Client,
    route: SlotMove,
}

impl Scene {
    fn new() -> Self {
        let cluster = Cluster::start(2);
        let from = cluster.owner("{a}");
        let route = SlotMove { slot: cluster.slot("{a}"), from, to: 1 - from };
        Self { source: cluster.client(from), target: cluster.client(route.to), cluster, route }
    }

    /// The same scene, once for each way in which this server can move a slot.
    fn for_each_way_to_move(test: impl Fn(Self, fn(&Cluster, &str, usize))) {
        let scene = Self::new();
        if scene.cluster.migrates_atomically() {
            test(Self::new(), Cluster::migrate_atomically);
        }
        test(scene, Cluster::reshard);
    }

    fn begin_move(&self) {
        self.cluster.begin_move("{a}", self.route.to);
    }

    /// Returns once the snapshot has been taken, so that later writes follow it.
    fn begin_slow_atomic_migration(&mut self) {
        self.cluster.begin_atomic_migration("{a}", self.route.to);
        wait_until("the snapshot is under way", || self.source.info_int("stats", "total_forks") == 1);
    }

    /// Runs `line` and moves `key` in one step, so that no timer comes between them.
    fn run_and_move(&mut self, line: &str, key: &str) {
        let port = self.cluster.node(self.route.to).port();
        let migrate = format!("MIGRATE 127.0.0.1 {port} {key} 0 60000");
        assert_eq!(self.source.pipeline(["MULTI", line, &migrate, "EXEC"])[3][1], "OK");
    }

    fn keys_on(&self, node: usize) -> Vec<String> {
        self.cluster.keys_in_slot(node, self.route.slot)
    }

    /// Returns when `node` has run every timer that is due within `ms`, which a hold in another slot shows.
    fn let_timers_run(&self, node: usize, ms: u32) {
        let mut names = (0..).map(|number| format!("canary-{number}"));
        let canary = names.find(|name| self.cluster.owner(name) == node).unwrap();
        let mut client = self.cluster.client(node);
        client.call(format!("SECKILL.CREATE {canary} 1"));
        assert_eq!(client.call(format!("SECKILL.DECR {canary} ORDER o HOLD {ms}")), "[OK 0 1]");
        wait_until("the canary expires", || {
            client.call(format!("SECKILL.INFO {canary}")).field("held") == "0"
        });
        client.call(format!("DEL {canary}"));
    }
}

/// A client that waits for the lock `{a}` on `server`.
fn waiter(server: &Server) -> Client {
    let (mut waiter, mut observer) = (server.client(), server.client());
    let before = observer.info_int("seckill", "seckill_waiters");
    waiter.send(format!("SECKILL.LOCK {{a}} 60000 TOKEN waiter-{before} BLOCK 0"));
    wait_until("the client waits", || observer.info_int("seckill", "seckill_waiters") > before);
    waiter
}

#[track_caller]
fn assert_sent_away(mut waiter: Client) {
    let reply = waiter.read();
    assert!(["MOVED", "ASK", "TRYAGAIN", "UNBLOCKED"].contains(&error_code(&reply)), "{reply}");
    // `UNBLOCKED` also closes the connection. Otherwise, no second reply may be waiting.
    assert!(waiter.try_call("PING").map_or(error_code(&reply) == "UNBLOCKED", |pong| pong == "PONG"));
}

fn events(stream: &Reply) -> Vec<String> {
    let describe = |entry: &Reply| format!("{} {}", entry[1].field("order"), entry[1].field("event"));
    stream.items().iter().map(describe).collect()
}

fn wait_for_events(client: &mut Client, count: i64) -> Vec<String> {
    wait_until("the events are out", || client.call("XLEN {a}:events").int() >= count);
    assert_eq!(client.call("SECKILL.INFO {a}:sale").field("backlog"), "0");
    events(&client.call("XRANGE {a}:events - +"))
}

#[test]
fn events_wait_in_a_sale_whose_stream_has_moved_ahead() {
    let mut scene = Scene::new();
    scene
        .source
        .pipeline(["SECKILL.CREATE {a}:sale 5 STREAM {a}:events", "SECKILL.DECR {a}:sale ORDER before"]);
    scene.begin_move();
    scene.cluster.move_key(scene.route, "{a}:events");

    assert_eq!(scene.source.call("SECKILL.DECR {a}:sale ORDER during HOLD 1"), "[OK 3 1]");
    scene.let_timers_run(scene.route.from, 1100);
    assert_eq!(scene.keys_on(scene.route.from), ["{a}:sale"]);
    assert_ne!(scene.source.call("SECKILL.INFO {a}:sale").field("backlog"), "0");

    scene.cluster.finish_move(scene.route);
    assert_eq!(wait_for_events(&mut scene.target, 3), ["before sold", "during held", "during expired"]);
    scene.let_timers_run(scene.route.from, 1100);
    assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
    assert_eq!(scene.source.info_int("seckill", "seckill_event_backlog"), 0);
}

#[test]
fn events_wait_in_a_sale_that_has_moved_ahead_of_its_stream() {
    let mut scene = Scene::new();
    scene.source.call("SECKILL.CREATE {a}:sale 5 STREAM {a}:events");
    scene.begin_move();
    scene.run_and_move("SECKILL.DECR {a}:sale ORDER before HOLD 1", "{a}:sale");

    assert_eq!(asking(&mut scene.target, "SECKILL.DECR {a}:sale ORDER during")[0], "OK");
    scene.let_timers_run(scene.route.to, 1100);
    scene.let_timers_run(scene.route.from, 1);
    assert_eq!(scene.keys_on(scene.route.to), ["{a}:sale"]);
    assert_eq!(scene.keys_on(scene.route.from), ["{a}:events"]);

    scene.cluster.finish_move(scene.route);
    let mut events = wait_for_events(&mut scene.target, 3);
    // The expiry may come on either side of the purchase.
    events[1..].sort();
    assert_eq!(events, ["before held", "before expired", "during sold"]);
}

#[test]
fn a_hold_that_falls_due_on_the_way_expires_once_on_the_new_owner() {
    let mut scene = Scene::new();
    scene.source.call("SECKILL.CREATE {a}:sale 1 STREAM {a}:events");
    scene.begin_move();
    scene.run_and_move("SECKILL.DECR {a}:sale ORDER o HOLD 1", "{a}:sale");
    scene.let_timers_run(scene.route.to, 50);
    scene.cluster.finish_move(scene.route);

    assert_eq!(wait_for_events(&mut scene.target, 2), ["o held", "o expired"]);
    assert_eq!(scene.target.call("SECKILL.INFO {a}:sale").field("available"), "1");
    assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
}

#[test]
fn holds_expire_and_events_go_out_before_a_move_ends() {
    let mut scene = Scene::new();
    scene.source.call("SECKILL.CREATE {a}:sale 1 STREAM {a}:events");
    scene.begin_move();
    scene.run_and_move("SECKILL.DECR {a}:sale ORDER o HOLD 1", "{a}:sale");
    let total =
        |scene: &mut Scene, field| asking(&mut scene.target, "SECKILL.INFO {a}:sale").field(field).int();
    wait_until("the expiry waits for the stream", || total(&mut scene, "backlog") == 1);
    assert_eq!(total(&mut scene, "available"), 1);

    scene.cluster.move_key(scene.route, "{a}:events");
    wait_until("the backlog is out", || total(&mut scene, "backlog") == 0);
    assert_eq!(events(&asking(&mut scene.target, "XRANGE {a}:events - +")), ["o held", "o expired"]);
    assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
}

#[test]
fn sales_and_locks_arrive_whole_and_their_timers_follow() {
    Scene::for_each_way_to_move(|mut scene, move_slot| {
        scene.source.pipeline([
            "SECKILL.CREATE {a}:sale 5 LIMIT 1 STREAM {a}:events",
            "SECKILL.DECR {a}:sale BUYER ann ORDER paid",
            "SECKILL.DECR {a}:sale BUYER bob ORDER unpaid HOLD 1000",
        ]);
        let grant = scene.source.call("SECKILL.LOCK {a} 600000 TOKEN t ENTRY outer");
        move_slot(&scene.cluster, "{a}", scene.route.to);

        assert_eq!(wait_for_events(&mut scene.target, 3), ["paid sold", "unpaid held", "unpaid expired"]);
        assert_eq!(scene.target.call("SECKILL.DECR {a}:sale BUYER ann ORDER paid"), "[OK 4 0]");
        assert_eq!(scene.target.call("SECKILL.DECR {a}:sale BUYER ann ORDER more"), "[LIMIT 4 0]");
        assert_eq!(scene.target.call("SECKILL.LOCK {a} 1000 TOKEN t ENTRY outer"), grant);
        assert_eq!(scene.target.call("SECKILL.UNLOCK {a} t ENTRY outer"), "1");
        assert!(scene.target.call("SECKILL.LOCK {a} 1000")[1].int() > grant[1].int());
        scene.let_timers_run(scene.route.from, 1);
        assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
    });
}

#[test]
fn queues_draws_and_shared_locks_arrive_whole_and_their_timers_follow() {
    Scene::for_each_way_to_move(|mut scene, move_slot| {
        let start_ms = scene.source.now_ms() + 1000;
        let replies = scene.source.pipeline([
            "SECKILL.CREATE {a}:sale 1 LATE 600000 STREAM {a}:events",
            "SECKILL.BATCH {a}:sale HOLD 1000 PURCHASES 1 1 ann unpaid price",
            "SECKILL.DECR {a}:sale ORDER waiting QUEUE",
            "SECKILL.CREATE {a}:draw 1 LIMIT 1 START 4102444800000 DRAW",
            "SECKILL.DECR {a}:draw BUYER ann ORDER entry QUEUE",
            &format!("SECKILL.ALTER {{a}}:draw START {start_ms}"),
            "SECKILL.LOCK {a} 1000 TOKEN brief SHARED 0",
            "SECKILL.LOCK {a} 600000 TOKEN t SHARED 0",
            "SECKILL.INFO {a}:draw",
        ]);
        move_slot(&scene.cluster, "{a}", scene.route.to);

        let events = wait_for_events(&mut scene.target, 4);
        assert_eq!(events, ["unpaid held", "waiting queued", "unpaid expired", "waiting sold"]);
        let mut field =
            |question: &str, name| scene.target.call(format!("SECKILL.{question}")).field(name).clone();
        assert_eq!(field("ORDER {a}:sale unpaid", "data"), "price");
        assert!(field("ORDER {a}:sale unpaid", "late").int() > start_ms);
        wait_until("the draw is made", || field("ORDER {a}:draw entry", "state") == "sold");
        assert_eq!(field("INFO {a}:draw", "commitment"), *replies[8].field("commitment"));
        wait_until("the brief share ends", || field("INFO {a}", "holders") == "1");
        assert_eq!(field("INFO {a}", "fence"), replies[7][1]);
        scene.let_timers_run(scene.route.from, 1);
        assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
    });
}

#[test]
fn waiters_for_several_locks_are_sent_away_when_one_of_them_moves() {
    let mut scene = Scene::new();
    scene.source.call("SECKILL.MLOCK 3 {a}:stays {a}:also {a}:leaves 600000 TOKEN holder");
    let waiters = ["{a}:stays {a}:leaves 60000", "{a}:leaves {a}:also 60000 SHARED 0"].map(|request| {
        let mut waiter = scene.cluster.client(scene.route.from);
        waiter.send(format!("SECKILL.MLOCK 2 {request} BLOCK 0"));
        waiter
    });
    wait_until("both wait", || scene.source.info_int("seckill", "seckill_waiters") == 2);
    scene.begin_move();
    scene.cluster.move_key(scene.route, "{a}:leaves");
    assert_eq!(scene.source.call("DEL {a}:stays {a}:also"), "2");

    waiters.into_iter().for_each(assert_sent_away);
    assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
    assert_eq!(asking(&mut scene.target, "SECKILL.INFO {a}:leaves").field("token"), "holder");
}

#[test]
fn waiters_are_sent_after_a_lock_that_moves() {
    Scene::for_each_way_to_move(|mut scene, move_slot| {
        scene.source.call("SECKILL.LOCK {a} 600000 TOKEN holder");
        let waiters = [(); 3].map(|()| waiter(scene.cluster.node(scene.route.from)));
        move_slot(&scene.cluster, "{a}", scene.route.to);

        waiters.into_iter().for_each(assert_sent_away);
        assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
        assert_eq!(scene.target.call("SECKILL.INFO {a}").field("token"), "holder");
        assert_eq!(scene.source.info_int("seckill", "seckill_waiters"), 0);
    });
}

#[test]
fn a_waiter_is_not_granted_a_lock_on_the_node_that_its_slot_is_leaving() {
    let mut scene = Scene::new();
    let port = scene.cluster.node(scene.route.to).port();
    let migrate = format!("MIGRATE 127.0.0.1 {port} {{a}} 0 60000");
    for release in ["SECKILL.UNLOCK {a} holder", "DEL {a}", "PEXPIRE {a} 1", &migrate] {
        scene.source.call("SECKILL.LOCK {a} 600000 TOKEN holder");
        let waiter = waiter(scene.cluster.node(scene.route.from));
        scene.begin_move();
        assert!(!scene.source.call(release).is_error());

        assert_sent_away(waiter);
        assert_eq!(scene.keys_on(scene.route.from), NO_KEYS, "after {release}");
        scene.source.call(format!("CLUSTER SETSLOT {} STABLE", scene.route.slot));
    }
}

#[test]
fn a_waiter_on_the_importing_node_is_answered() {
    let mut scene = Scene::new();
    scene.begin_move();
    asking(&mut scene.target, "SECKILL.LOCK {a} 600000 TOKEN holder");
    let mut waiter = scene.cluster.client(scene.route.to);
    waiter.call("ASKING");
    waiter.send("SECKILL.LOCK {a} 60000 TOKEN waiter BLOCK 0");
    scene.let_timers_run(scene.route.to, 50);
    assert_eq!(asking(&mut scene.target, "SECKILL.UNLOCK {a} holder"), "1");

    // It may be granted or sent away, so long as the lock agrees.
    let reply = waiter.read();
    let lock = asking(&mut scene.target, "SECKILL.INFO {a}");
    if reply.is_error() {
        assert!(["MOVED", "TRYAGAIN"].contains(&error_code(&reply)) && lock.is_nil(), "{reply}, {lock}");
    } else {
        assert_eq!([&reply[0], lock.field("token")], ["waiter"; 2]);
    }
    assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
}

#[test]
fn a_watchdog_lets_go_of_a_lock_that_moves() {
    Scene::for_each_way_to_move(|mut scene, move_slot| {
        assert_eq!(scene.source.call("SECKILL.LOCK {a} 1500 TOKEN t WATCHDOG 600000")[0], "t");
        move_slot(&scene.cluster, "{a}", scene.route.to);

        wait_until("the lease runs out", || scene.target.call("EXISTS {a}") == "0");
        wait_until("the watchdog is gone", || scene.source.info_int("seckill", "seckill_watched_locks") == 0);
        assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
    });
}

/// Key by key, there is no time at which both nodes have a copy, so other servers just move the slot.
#[test]
fn holds_that_fall_due_during_a_slow_migration_expire_once() {
    Scene::for_each_way_to_move(|mut scene, move_slot| {
        scene.source.call("SECKILL.CREATE {a}:sale 100 STREAM {a}:events");
        scene
            .source
            .pipeline((1..=100).map(|n| format!("SECKILL.DECR {{a}}:sale ORDER o{n} HOLD {}", n * 15)));
        scene.source.call("CONFIG SET rdb-key-save-delay 400000");
        move_slot(&scene.cluster, "{a}", scene.route.to);

        let mut events = wait_for_events(&mut scene.target, 200);
        assert_eq!(events.len(), 200);
        events.sort();
        events.dedup();
        assert_eq!(events.len(), 200);
        assert_eq!(scene.target.call("SECKILL.INFO {a}:sale").field("available"), "100");
        assert_eq!(scene.keys_on(scene.route.from), NO_KEYS);
    });
}

/// An atomic migration sends a snapshot first, in which these leases have ended by the time that it arrives.
#[test]
fn locks_that_are_renewed_during_a_slow_migration_arrive_held() {
    let mut scene = Scene::new();
    let locks = [("{a}:first", ""), ("{a}:second", ""), ("{a}:shared", "SHARED 0")];
    scene.source.call("CONFIG SET rdb-key-save-delay 1500000");
    scene.source.pipeline(locks.map(|(key, mode)| format!("SECKILL.LOCK {key} 2000 TOKEN t {mode}")));
    let is_atomic = scene.cluster.migrates_atomically();
    if is_atomic {
        scene.begin_slow_atomic_migration();
    }
    assert_eq!(
        scene.source.pipeline(locks.map(|(key, _)| format!("SECKILL.RENEW {key} t 600000"))),
        ["1"; 3]
    );
    if is_atomic {
        scene.cluster.wait_for_owner(scene.route.slot, scene.route.to);
    } else {
        scene.cluster.reshard("{a}", scene.route.to);
    }

    assert_eq!(scene.target.info_int("seckill", "seckill_unapplied_replicated_writes"), 0);
    for (key, _) in locks {
        assert_eq!(scene.target.call(format!("SECKILL.INFO {key}")).field("token"), "t");
    }
}

#[test]
fn a_move_that_is_called_off_leaves_the_work_to_the_old_owner() {
    let mut scene = Scene::new();
    scene
        .source
        .pipeline(["SECKILL.CREATE {a}:sale 1 STREAM {a}:events", "SECKILL.LOCK {a} 600000 TOKEN holder"]);
    scene.source.call("SECKILL.DECR {a}:sale ORDER o HOLD 500");
    let mut waiter = waiter(scene.cluster.node(scene.route.from));
    if scene.cluster.migrates_atomically() {
        scene.source.call("CONFIG SET rdb-key-save-delay 2000000");
        scene.begin_slow_atomic_migration();
        scene.cluster.cancel_atomic_migration(scene.route);
    } else {
        scene.begin_move();
        for node in [&mut scene.source, &mut scene.target] {
            node.call(format!("CLUSTER SETSLOT {} STABLE", scene.route.slot));
        }
    }

    assert_eq!(wait_for_events(&mut scene.source, 2), ["o held", "o expired"]);
    assert_eq!(scene.source.call("SECKILL.UNLOCK {a} holder"), "1");
    assert_eq!(waiter.read()[0], "waiter-0");
    wait_until("the other node keeps nothing", || {
        scene.keys_on(scene.route.to).is_empty()
            && scene.target.info_int("seckill", "seckill_scheduled_tasks") == 0
    });
}

#[test]
fn waiters_are_sent_to_the_new_primary_and_holds_expire_there() {
    let cluster = Cluster::start_with(&Server::builder(), 1, 1);
    let (mut old, mut new) = (cluster.client(0), cluster.client(1));
    let grant = old.call("SECKILL.LOCK {a} 600000 TOKEN holder WATCHDOG 600000");
    let waiters = [(); 3].map(|()| waiter(cluster.node(0)));
    old.pipeline(["SECKILL.CREATE {a}:sale 1 STREAM {a}:events", "SECKILL.DECR {a}:sale ORDER o HOLD 1000"]);
    cluster.promote(1);

    waiters.into_iter().for_each(assert_sent_away);
    assert_eq!(wait_for_events(&mut new, 2), ["o held", "o expired"]);
    let mut next = waiter(cluster.node(1));
    assert_eq!(new.call("SECKILL.UNLOCK {a} holder"), "1");
    assert!(next.read()[1].int() > grant[1].int());
    cluster.node(1).assert_replica_matches(cluster.node(0));
}
