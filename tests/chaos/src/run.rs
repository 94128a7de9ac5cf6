//! One run on one topology: open the shops, trade through the trouble, close, and audit.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use fastrand::Rng;
use harness::wait_until;

use crate::audit::{Finding, audit};
use crate::books::Books;
use crate::clients::{Actor, ROLES_IN_A_SHOP, Role, buy_what_is_left};
use crate::history::{History, Verb};
use crate::session::Session;
use crate::shop::{BUYER_LIMIT, OPENING_STOCK, SHOPS, Shop};
use crate::topology::Topology;
use crate::traffic::Traffic;

pub struct Outcome {
    pub findings: Vec<Finding>,
    /// How much the audit had to look at.
    pub counts: BTreeMap<String, usize>,
}

pub fn run(topology: &mut Topology, mut rng: Rng, trouble: impl FnOnce(&mut Topology, &Traffic)) -> Outcome {
    SHOPS.into_iter().for_each(|shop| open(topology, shop));
    topology.assert_replicas_match();

    let staff: Vec<(Shop, Role)> =
        SHOPS.iter().flat_map(|&shop| ROLES_IN_A_SHOP.map(|role| (shop, role))).collect();
    let (traffic, directory) = (Traffic::new(staff.len()), topology.directory());
    let mut actors: Vec<_> = (staff.iter().enumerate())
        .map(|(number, &(shop, _))| {
            Actor::new(
                shop,
                number,
                Session::new(&traffic, number, directory.clone(), rng.fork()),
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
        books.extend(close(topology, shop, &mut actors[0]));
    }
    assert_servers_are_sound(topology);
    let mut history = History::default();
    actors.into_iter().for_each(|actor| history.absorb(actor.history));
    Outcome { findings: audit(&history, &books), counts: count(&history, &books, &traffic) }
}

fn open(topology: &Topology, shop: Shop) {
    for sale in shop.sales() {
        let create =
            format!("SECKILL.CREATE {sale} {OPENING_STOCK} LIMIT {BUYER_LIMIT} STREAM {}", shop.stream());
        assert_eq!(topology.primary_for(&sale).client().call(create), "1");
    }
}

fn close(topology: &Topology, shop: Shop, last_buyer: &mut Actor) -> [Books; 2] {
    let mut client = topology.primary_for(&shop.stream()).client();
    // Only reads are sent here, so this also shows that the timers have survived.
    wait_until("the last hold has expired and the last event is out", || {
        shop.sales().iter().all(|sale| {
            let info = client.call(format!("SECKILL.INFO {sale}"));
            info.field("held").int() == 0 && info.field("backlog").int() == 0
        })
    });
    buy_what_is_left(last_buyer);
    shop.sales().map(|sale| Books::read(&mut client, &sale, &shop.stream()))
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

fn count(history: &History, books: &[Books], traffic: &Traffic) -> BTreeMap<String, usize> {
    let orders = history.orders.iter();
    let acknowledged = orders.clone().filter(|order| order.acknowledged(Verb::Buy).is_some());
    let resends =
        acknowledged.clone().flat_map(|order| &order.calls[1..]).filter(|call| call.verb == Verb::Buy);
    let audited = [
        ("acknowledged orders", acknowledged.count()),
        ("resends of acknowledged orders", resends.count()),
        ("sold-out refusals", orders.filter(|order| order.calls[0].status == "SOLDOUT").count()),
        ("lock tenures", history.tenures.iter().filter(|tenure| tenure.from < tenure.until).count()),
        ("stream events", books.iter().map(|books| books.events.len()).sum()),
    ];
    let audited = audited.map(|(what, count)| (format!("audited: {what}"), count));
    traffic
        .mishaps()
        .into_iter()
        .map(|(what, count)| (format!("sent again after: {what}"), count))
        .chain(audited)
        .collect()
}
