//! One run on one topology: open the shops, trade through the trouble, close, and audit.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use fastrand::Rng;
use harness::{is_late_slot_change, wait_until};

use crate::audit::{Finding, audit, longest_pause};
use crate::books::Books;
use crate::clients::{Actor, ROLES_IN_A_SHOP, buy_what_is_left};
use crate::coverage;
use crate::history::{Episode, History, Micros};
use crate::session::Session;
use crate::shop::{BUYER_LIMIT, Kind, LATE_MS, MAX_QUEUE, OPENING_STOCK, Shop, add_units};
use crate::topology::{Layout, Topology};
use crate::traffic::Traffic;

pub struct Outcome {
    pub layout: Layout,
    pub findings: Vec<Finding>,
    /// How much the audit had to look at, and what the clients met with.
    pub counts: Vec<(String, usize)>,
    /// Each fault, and the longest pause in selling that it caused.
    pub pauses: Vec<(String, Micros)>,
}

pub fn run(
    topology: &mut Topology,
    mut rng: Rng,
    trouble: impl FnOnce(&mut Topology, &Traffic) -> Vec<Episode>,
) -> Outcome {
    let shops = topology.shops();
    shops.iter().for_each(|&shop| open(topology, shop));
    topology.assert_replicas_match();

    let staff: Vec<_> = shops.iter().flat_map(|&shop| ROLES_IN_A_SHOP.map(|role| (shop, role))).collect();
    let (traffic, directory) = (Traffic::new(staff.len(), topology.may_undo_writes()), topology.directory());
    let mut actors: Vec<_> = (staff.iter().enumerate())
        .map(|(number, &(shop, (_, habits)))| {
            let session = Session::new(&traffic, number, directory.clone(), habits, rng.fork());
            Actor::new(shop, number, session, rng.fork())
        })
        .collect();
    let mut history = History::default();
    thread::scope(|scope| {
        let _guard = traffic.abort_on_panic();
        for (actor, (_, (role, _))) in actors.iter_mut().zip(&staff) {
            scope.spawn(|| {
                let _guard = traffic.abort_on_panic();
                role(actor);
            });
        }
        traffic.wait_for_every_client();
        topology.wait_until_in_step();
        history.episodes = trouble(topology, &traffic);
        traffic.closing.store(true, Relaxed);
    });

    let mut books = Vec::new();
    for (&shop, actors) in shops.iter().zip(actors.chunks_mut(ROLES_IN_A_SHOP.len())) {
        books.extend(close(topology, shop, actors, &traffic));
    }
    assert_servers_are_sound(topology);
    let synced = actors.iter().map(|actor| actor.session.synced).sum();
    actors.into_iter().for_each(|actor| history.absorb(actor.history));
    let audited = (coverage::count(&history, &books).into_iter())
        .chain([("answers with NOWAIT and SYNC", synced)])
        .map(|(what, count)| (format!("audited: {what}"), count));
    let mishaps =
        traffic.mishaps().into_iter().map(|(what, count)| (format!("sent again after: {what}"), count));
    let pause = |episode: &Episode| (episode.fault.clone(), longest_pause(episode, &history.tills));
    Outcome {
        layout: topology.layout(),
        findings: audit(&history, &books),
        counts: audited.chain(mishaps).collect(),
        pauses: history.episodes.iter().map(pause).collect(),
    }
}

fn open(topology: &Topology, shop: Shop) {
    let settings =
        format!("LIMIT {BUYER_LIMIT} LATE {LATE_MS} MAXQUEUE {MAX_QUEUE} STREAM {}", shop.stream());
    let mut client = topology.primary_for(shop).client();
    assert_eq!(client.call(format!("SET {} {}", shop.counter(), u32::MAX)), "OK");
    let lines = shop.sales().into_iter().flat_map(|sale| {
        let named = |kind| {
            vec![
                format!("SECKILL.CREATE {sale} 0 {settings} {kind}"),
                add_units(&sale, "first", OPENING_STOCK),
            ]
        };
        match Kind::of(&sale) {
            Kind::Plain => vec![format!("SECKILL.CREATE {sale} {OPENING_STOCK} {settings}")],
            Kind::Seats => named("SEATS"),
            Kind::Codes => named("CODES"),
        }
    });
    for line in lines {
        wait_until("the sale is open", || {
            let reply = client.call(&line);
            let may_pass = |error: &str| error.starts_with("UNREPLICATED") || error.starts_with("NOREPLICAS");
            assert!(!reply.is_error() || may_pass(reply.error()), "{line}: {reply}");
            !reply.is_error()
        });
    }
}

fn close(topology: &Topology, shop: Shop, staff: &mut [Actor], traffic: &Traffic) -> Vec<Books> {
    let raffles = staff.iter().flat_map(|actor| &actor.history.raffles).map(|raffle| raffle.sale.clone());
    let sales: Vec<_> = shop.sales().into_iter().chain(raffles).collect();
    let mut client = topology.primary_for(shop).client();
    // Only reads are sent here, so this also shows that the timers have survived.
    for sale in &sales {
        wait_until(&format!("{sale} has no hold, no backlog, and no queue past its end"), || {
            let info = client.call(format!("SECKILL.INFO {sale}"));
            let is_none = |field| info.field(field).int() == 0;
            info.is_nil()
                || is_none("held") && is_none("backlog") && (info.field("end").is_nil() || is_none("queue"))
        });
    }
    buy_what_is_left(&mut staff[0]);
    wait_until("the last events are in the stream", || client.call("SECKILL.SYNC") == "OK");
    Books::read_all(&mut client, &sales, &shop.stream(), traffic)
}

fn assert_servers_are_sound(topology: &Topology) {
    topology.assert_replicas_match();
    for server in topology.servers() {
        // The log, unlike a counter, outlives restarts.
        let log = server.log();
        let alarm = log
            .lines()
            .filter(|line| !is_late_slot_change(line))
            .find(|line| ["panic", "BUG REPORT", "CRITICAL"].iter().any(|word| line.contains(word)));
        assert_eq!(alarm, None, "in the log of port {}", server.port());
    }
}
