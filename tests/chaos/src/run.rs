//! One run on one topology: open the shops, trade through the trouble, close, and audit.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use fastrand::Rng;
use harness::wait_until;

use crate::audit::{Finding, audit};
use crate::books::Books;
use crate::clients::{Actor, ROLES_IN_A_SHOP, Role, buy_what_is_left};
use crate::coverage;
use crate::history::History;
use crate::session::Session;
use crate::shop::{BUYER_LIMIT, LATE_MS, MAX_QUEUE, OPENING_STOCK, SHOPS, Shop};
use crate::topology::{Mode, Topology};
use crate::traffic::Traffic;

pub struct Outcome {
    pub findings: Vec<Finding>,
    /// How much the audit had to look at, and what the clients met with.
    pub counts: Vec<(String, usize)>,
}

pub fn run(
    topology: &mut Topology,
    mode: Option<Mode>,
    mut rng: Rng,
    trouble: impl FnOnce(&mut Topology, &Traffic),
) -> Outcome {
    SHOPS.into_iter().for_each(|shop| open(topology, shop));
    topology.assert_replicas_match();

    let staff: Vec<(Shop, Role)> =
        SHOPS.iter().flat_map(|&shop| ROLES_IN_A_SHOP.map(|role| (shop, role))).collect();
    let (traffic, directory) = (Traffic::new(staff.len()), topology.directory());
    let sends_wait = mode == Some(Mode::Wait);
    let mut actors: Vec<_> = (staff.iter().enumerate())
        .map(|(number, &(shop, _))| {
            Actor::new(
                shop,
                number,
                Session::new(&traffic, number, directory.clone(), sends_wait, rng.fork()),
                rng.fork(),
            )
        })
        .collect();
    thread::scope(|scope| {
        let _guard = traffic.abort_on_panic();
        for (actor, (_, role)) in actors.iter_mut().zip(&staff) {
            scope.spawn(|| {
                let _guard = traffic.abort_on_panic();
                role(actor);
            });
        }
        traffic.wait_for_every_client();
        trouble(topology, &traffic);
        traffic.closing.store(true, Relaxed);
    });

    let mut books = Vec::new();
    for (shop, actors) in SHOPS.into_iter().zip(actors.chunks_mut(ROLES_IN_A_SHOP.len())) {
        books.extend(close(topology, shop, actors, &traffic));
    }
    assert_servers_are_sound(topology);
    let mut history = History { refusals_last: !sends_wait, ..History::default() };
    actors.into_iter().for_each(|actor| history.absorb(actor.history));
    let audited = coverage::count(&history, &books)
        .into_iter()
        .map(|(what, count)| (format!("audited: {what}"), count));
    let mishaps =
        traffic.mishaps().into_iter().map(|(what, count)| (format!("sent again after: {what}"), count));
    Outcome { findings: audit(&history, &books), counts: audited.chain(mishaps).collect() }
}

fn open(topology: &Topology, shop: Shop) {
    let settings =
        format!("LIMIT {BUYER_LIMIT} LATE {LATE_MS} MAXQUEUE {MAX_QUEUE} STREAM {}", shop.stream());
    let mut client = topology.primary_for(&shop.stream()).client();
    for sale in shop.sales() {
        wait_until("the sale is open", || {
            let reply = client.call(format!("SECKILL.CREATE {sale} {OPENING_STOCK} {settings}"));
            assert!(!reply.is_error() || reply.error().starts_with("UNREPLICATED"), "{sale}: {reply}");
            !reply.is_error()
        });
    }
}

fn close(topology: &Topology, shop: Shop, staff: &mut [Actor], traffic: &Traffic) -> Vec<Books> {
    let raffles = staff.iter().flat_map(|actor| &actor.history.raffles).map(|raffle| raffle.sale.clone());
    let sales: Vec<_> = shop.sales().into_iter().chain(raffles).collect();
    let mut client = topology.primary_for(&shop.stream()).client();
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
    Books::read_all(&mut client, &sales, &shop.stream(), traffic)
}

fn assert_servers_are_sound(topology: &Topology) {
    topology.assert_replicas_match();
    for server in topology.servers() {
        // The log, unlike a counter, outlives restarts.
        let log = server.log();
        let alarm = log
            .lines()
            .find(|line| ["panic", "BUG REPORT", "CRITICAL"].iter().any(|word| line.contains(word)));
        assert_eq!(alarm, None, "in the log of port {}", server.port());
    }
}
