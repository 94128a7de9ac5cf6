//! A few sales, each with a replica, a stream's consumer and a naive twin, all checked after every step.

use std::collections::{BTreeSet, VecDeque};
use std::mem;

use super::consumer::{Consumer, Row};
use super::naive::{self, Naive};
use super::shop::{SEED, START_MS, Shop, all_orders, body, effects_in};
use super::steps::{BUYERS, Dice, ROWS, SALES, Step, id, row};
use crate::codec::limits::NEVER;
use crate::codec::payload::{Persistent, digest, reloaded};
use crate::model::error::RequestError;
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::totals::Totals;
use crate::model::sale::*;
use crate::model::status::Status;

pub struct Site {
    pub shop: Shop,
    pub replica: Sale,
    naive: Naive,
    consumer: Consumer,
    /// For each event that the consumer has yet to read, whether it starts an order.
    starts_order: VecDeque<bool>,
    /// The ids that have had an event since they were last forgotten.
    announced: BTreeSet<Vec<u8>>,
    /// Everything that went to the replica.
    pub payloads: Vec<Vec<u8>>,
}

pub struct World {
    pub sites: Vec<Site>,
    pub now_ms: u64,
    bar: Option<RequestError>,
    are_streams_reachable: bool,
    /// Which statuses and kinds of event have come up, to show that the steps reach them.
    pub seen: BTreeSet<String>,
}

/// The items that `lines` names, with `None` for a missing key.
fn pick<T>(items: impl Iterator<Item = T>, lines: &[usize]) -> Vec<Option<T>> {
    let mut items: Vec<_> = items.map(Some).collect();
    lines.iter().map(|&line| items.get_mut(line).and_then(Option::take)).collect()
}

impl Site {
    fn new(dice: &mut Dice) -> Self {
        let change = dice.new_settings(START_MS);
        let stock = change.kind.map_or([0, 3, 8, 25][dice.random.usize(..4)], |_| 0);
        let mut naive = Naive::new(stock, START_MS);
        (naive.kind, naive.period) = (change.kind, change.period);
        let refusal = naive.alter(&change).err();
        assert_eq!(
            change.check_new(stock).and_then(|()| Sale::check_create(&change, START_MS)).err(),
            refusal
        );
        if refusal.is_some() {
            return Self::new(dice);
        }
        dice.kinds.push(change.kind);
        let mut shop = Shop::new(stock, change);
        let payloads = vec![shop.changes.payload.bytes().to_vec()];
        shop.changes.clear();
        let replica = Sale::load_first(&payloads[0]).unwrap();
        let (consumer, starts_order, announced) = Default::default();
        Self { shop, replica, naive, consumer, starts_order, announced, payloads }
    }

    fn writer(&mut self, bar: Option<RequestError>) -> SaleWriter<'_> {
        let mut writer = self.shop.writer();
        bar.inspect(|&error| writer.bar(error));
        writer
    }

    /// Takes the last command's payload, and replicates it.
    fn replicate(&mut self) -> Vec<u8> {
        let payload = mem::take(&mut self.shop.changes.payload).bytes().to_vec();
        assert_eq!(payload.is_empty(), self.shop.changes.notices().next().is_none());
        if !payload.is_empty() {
            self.replica.replay_all_or_none(body(&payload)).unwrap();
            self.payloads.push(payload.clone());
        }
        self.shop.changes.clear();
        payload
    }

    fn deliver(&mut self, events: &Events) -> usize {
        events.iter().map(|event| self.consumer.read(&event, self.starts_order.pop_front().unwrap())).count()
    }

    /// Does what the server does after a command.
    fn finish(&mut self, is_stream_reachable: bool, seen: &mut BTreeSet<String>) {
        let events = mem::take(&mut self.shop.changes.events);
        let payload = self.replicate();
        let effects = effects_in(&payload);
        let backlogged = effects.iter().filter_map(|effect| match effect {
            SaleEffect::Defer(event) => Some(*event),
            _ => None,
        });
        for event in events.iter().chain(backlogged) {
            assert_eq!(event.at_ms, self.shop.now_ms);
            self.starts_order.push_back(event.order.is_none_or(|id| self.announced.insert(id.to_vec())));
            seen.insert(format!("{} from {}", event.kind.word(), event.from.map_or("nil", State::word)));
        }
        for effect in effects {
            match effect {
                SaleEffect::ForgetOrder(id) => {
                    self.naive.forget_order(id);
                    self.announced.remove(id);
                }
                SaleEffect::ForgetRestock(id) => self.naive.forget_restock(id),
                SaleEffect::ForgetBuyer(id) => self.naive.forget_buyer(id),
                _ => {}
            }
        }
        if is_stream_reachable {
            self.deliver(&events);
        } else {
            let mut writer = self.shop.writer();
            events.iter().for_each(|event| writer.enqueue(&event));
            self.replicate();
        }
    }

    fn send_backlog(&mut self, count: usize) {
        self.shop.writer().copy_safe_events(0, count);
        let events = mem::take(&mut self.shop.changes.events);
        let sent = self.deliver(&events);
        self.shop.writer().dequeue(sent);
        self.replicate();
    }

    fn check_sums(&self) {
        let (sale, naive, now_ms) = (&self.shop.sale, &self.naive, self.shop.now_ms);
        let (held, queued) = (naive.units_in(State::Held), naive.units_in(State::Queued));
        assert_eq!(sale.totals(), Totals { held, sold: naive.sold, queued });
        assert_eq!(
            [sale.available(), sale.stock(), sale.lost(), sale.shortfall(), sale.free_units()],
            [
                naive.available(),
                naive.available() + held + naive.sold,
                naive.lost,
                naive.shortfall(),
                naive.free_units()
            ]
        );
        assert_eq!((sale.settings(), sale.version()), (&naive.settings, naive.count.map(|count| count.0)));
        assert_eq!(sale.queue_len(), naive.queue.len() as u64);
        assert_eq!(sale.commitment().is_some(), naive.has_draw);
        assert_eq!(sale.revealed_seed().is_some(), naive.has_draw && naive.entries.is_none());
        let earliest_ms = naive.orders.iter().filter_map(|order| order.deadline_ms).min();
        assert_eq!(sale.log.earliest_deadline_ms(), earliest_ms.unwrap_or(NEVER));
        assert!(naive.servable().is_none() || sale.next_due_ms(now_ms) <= now_ms, "units are stranded");
    }

    fn check_orders(&self) {
        let (sale, naive) = (&self.shop.sale, &self.naive);
        let orders = all_orders(sale, 7);
        assert_eq!((orders.len(), sale.order_count()), (naive.orders.len(), naive.orders.len()));
        for (order, twin) in orders.iter().zip(&naive.orders) {
            assert_eq!(
                (order.id, order.state, order.buyer, order.data, order.quantity, order.ordered),
                (
                    &*twin.id,
                    twin.state,
                    twin.buyer.as_deref(),
                    twin.data.as_deref(),
                    twin.quantity,
                    twin.ordered
                )
            );
            let times = (order.created_ms, order.deadline_ms(), order.late_ms());
            assert_eq!(times, (twin.created_ms, twin.deadline_ms, twin.late_ms));
            assert_eq!(sale.order(order.id), Some(*order));
            let place = naive.queue.iter().position(|id| id == order.id).filter(|_| naive.entries.is_none());
            assert_eq!(
                [sale, &self.replica].map(|sale| sale.position(order)),
                [place.map(|at| at as u64 + 1); 2]
            );
        }
        for buyer in (0..BUYERS).map(id) {
            assert_eq!(sale.buyer_totals(buyer), naive.totals_of(buyer));
            let own = orders.iter().rev().copied().filter(|order| order.buyer == Some(buyer));
            assert!(sale.buyer_orders(buyer).eq(own));
        }
        assert_eq!(sale.buyer_count(), (0..BUYERS).filter_map(|buyer| naive.totals_of(id(buyer))).count());
    }

    fn check_units(&self) {
        let (sale, naive) = (&self.shop.sale, &self.naive);
        for (at, order) in all_orders(sale, 99).iter().enumerate() {
            assert_eq!(sale.names_of(order).map(Vec::from_iter), naive.names_of(at));
        }
        if naive.kind.is_some() {
            assert_eq!(sale.list_units(0, 99), Ok((0, naive.listed_units())));
        }
        if let Ok(map) = sale.seat_map() {
            let free = (0..8 * map.len()).filter(|seat| map[seat / 8] & 0x80 >> (seat % 8) != 0);
            assert_eq!((free.collect(), map.len()), (naive.free(), naive.units.len().div_ceil(8)));
        }
    }

    fn check_consumer(&self) {
        assert_eq!(self.shop.sale.backlog_len(), self.starts_order.len() as u64);
        if !self.starts_order.is_empty() {
            return;
        }
        assert_eq!((self.consumer.sold, self.consumer.lost), (self.naive.sold, self.naive.lost));
        for (at, order) in
            self.naive.orders.iter().cloned().enumerate().filter(|(_, order)| order.quantity != 0)
        {
            let units = self.naive.names_of(at).unwrap_or_default().into_iter().map(<[u8]>::to_vec).collect();
            let naive::NaiveOrder { id, state, quantity, buyer, data, deadline_ms, .. } = order;
            assert_eq!(self.consumer.orders[&id], Row { state, quantity, buyer, data, deadline_ms, units });
        }
    }

    fn check_copies(&self) {
        let state = digest(&self.shop.sale);
        let loaded = reloaded(&self.shop.sale);
        for cursor in (0..self.shop.sale.log.next_number()).step_by(5) {
            let pages = [&self.shop.sale, &self.replica, &loaded].map(|sale| sale.scan(cursor, 99, None));
            assert!(pages[0] == pages[1] && pages[0] == pages[2], "a cursor means something else in a copy");
        }
        assert!(digest(&self.replica) == state, "replaying the effects gave another state");
        assert!(digest(&loaded) == state, "encoding and decoding gave another state");
    }
}

impl World {
    pub fn new(dice: &mut Dice) -> Self {
        let sites = (0..SALES).map(|_| Site::new(dice)).collect();
        let mut world =
            Self { sites, now_ms: START_MS, bar: None, are_streams_reachable: true, seen: BTreeSet::new() };
        for sale in (0..SALES).filter(|&sale| dice.kinds[sale].is_some()) {
            (0..dice.random.u8(..=ROWS))
                .for_each(|number| world.take(&Step::AddUnits(sale, number, row(number))));
        }
        world
    }

    /// As `Dice::step`, but a swap of seats needs to know the seats that an order has.
    pub fn next_step(&self, dice: &mut Dice) -> Step {
        let sale = dice.random.usize(..SALES);
        let naive = &self.sites[sale].naive;
        let live = (0..naive.orders.len()).filter(|&at| naive.orders[at].state.has_units());
        match dice.random.choice(live.collect::<Vec<_>>()) {
            Some(at) if naive.kind == Some(UnitKind::Seats) && dice.random.u8(..5) == 0 => {
                let number = |name: &[u8]| str::from_utf8(&name[5..]).unwrap().parse().unwrap();
                let own: Vec<_> = naive.names_of(at).unwrap().into_iter().map(number).collect();
                dice.swap(sale, naive.orders[at].id[0], &own)
            }
            _ => dice.step(self.now_ms),
        }
    }

    fn compare(&mut self, real: Result<Outcome, RequestError>, naive: Result<Outcome, RequestError>) {
        assert_eq!(real, naive);
        self.seen.insert(
            real.map_or_else(|error| format!("{error:?}"), |outcome| format!("{:?}", outcome.status)),
        );
    }

    fn cart(
        &mut self,
        lines: &[usize],
        real: impl FnOnce(&mut [Option<SaleWriter>]) -> Result<Outcome, RequestError>,
        naive: impl FnOnce(&mut naive::Cart) -> Result<Outcome, RequestError>,
    ) {
        let real = real(&mut pick(self.sites.iter_mut().map(|site| site.writer(self.bar)), lines));
        let naive = naive(&mut pick(self.sites.iter_mut().map(|site| &mut site.naive), lines));
        self.compare(real, naive);
    }

    fn single(
        &mut self,
        sale: usize,
        real: impl FnOnce(&mut SaleWriter) -> Result<Outcome, RequestError>,
        naive: impl FnOnce(&mut Naive) -> Result<Outcome, RequestError>,
    ) {
        self.cart(&[sale], |lines| real(lines[0].as_mut().unwrap()), |cart| naive(cart[0].as_mut().unwrap()));
    }

    fn batch(&mut self, sale: usize, purchases: &[Purchase]) {
        let (site, mut outcomes) = (&mut self.sites[sale], Vec::new());
        let writer = site.writer(self.bar);
        let (purchases, wrong): (Vec<_>, Vec<_>) =
            purchases.iter().copied().partition(|purchase| writer.check_purchase(purchase).is_ok());
        wrong.iter().for_each(|purchase| assert!(site.naive.buy(purchase).is_err()));
        let result = site.writer(self.bar).batch(&purchases, |outcome, _| outcomes.push(outcome));
        for (outcome, purchase) in outcomes.iter().zip(&purchases) {
            assert_eq!(Ok(*outcome), site.naive.buy(purchase));
        }
        match result {
            Ok(()) => assert_eq!(outcomes.len(), purchases.len()),
            Err(error) => {
                assert!(outcomes.iter().all(|outcome| outcome.moved == 0));
                assert_eq!(site.naive.buy(&purchases[outcomes.len()]), Err(error));
            }
        }
    }

    fn do_due_work(&mut self, sale: usize) {
        let site = &mut self.sites[sale];
        site.naive.do_due_work();
        while site.shop.sale.next_due_ms(self.now_ms) <= self.now_ms {
            site.shop.writer().do_due_work();
            site.finish(self.are_streams_reachable, &mut self.seen);
        }
    }

    pub fn take(&mut self, step: &Step) {
        for site in &mut self.sites {
            (site.shop.now_ms, site.naive.now_ms, site.naive.bar) = (self.now_ms, self.now_ms, self.bar);
        }
        let done = |()| Outcome::of(Status::Ok);
        match *step {
            Step::Buy(sale, ref purchase) => {
                self.single(sale, |real| real.purchase(purchase), |n| n.buy(purchase))
            }
            Step::Batch(sale, ref purchases) => self.batch(sale, purchases),
            Step::BuyCart(ref lines, ref purchases) => self.cart(
                lines,
                |lines| purchase_cart(lines, purchases, |_| Status::NotFound),
                |cart| naive::buy_cart(cart, purchases),
            ),
            Step::Settle(ref lines, order, how) => {
                self.cart(
                    lines,
                    |lines| settle(lines, id(order), how),
                    |cart| naive::settle(cart, id(order), how),
                );
            }
            Step::Amend { ref lines, order, id: name, ref deltas, no_restock, swap } => {
                let amendment = Amendment { order: id(order), id: id(name), deltas, no_restock, swap };
                self.cart(
                    lines,
                    |lines| amend(lines, &amendment),
                    |cart| naive::amend(cart, &amendment, swap),
                );
            }
            Step::AddUnits(sale, name, names) => {
                self.single(sale, |real| real.add_units(id(name), names), |n| n.add_units(id(name), names));
            }
            Step::Restock(sale, name, delta) => {
                self.single(
                    sale,
                    |real| real.restock(id(name), delta),
                    |n| n.check_plain().map(|()| n.restock(id(name), delta)),
                );
            }
            Step::SetStock { sale, total, version } => {
                self.single(
                    sale,
                    |real| real.set_stock(total, version),
                    |n| n.check_plain().map(|()| n.set_stock(total, version)),
                );
            }
            Step::Alter(sale, ref change) => {
                let checked = self.sites[sale].shop.sale.check_alter(change, self.now_ms);
                let real = |real: &mut SaleWriter| checked.map(|new| real.alter(new, || SEED)).map(done);
                self.single(sale, real, |naive| naive.alter(change).map(done));
            }
            Step::DueWork(sale) => self.do_due_work(sale),
            Step::Clock(change_ms) => self.now_ms = self.now_ms.saturating_add_signed(change_ms),
            Step::Bar(bar) => self.bar = bar,
            Step::Streams { are_reachable } => self.are_streams_reachable = are_reachable,
            Step::SendBacklog(sale, count) => self.sites[sale].send_backlog(count),
            Step::Restart(sale) => self.sites[sale].shop.sale = reloaded(&self.sites[sale].shop.sale),
        }
        self.sites.iter_mut().for_each(|site| site.finish(self.are_streams_reachable, &mut self.seen));
    }

    pub fn check(&self) {
        for site in &self.sites {
            site.check_sums();
            site.check_orders();
            site.check_units();
            site.check_consumer();
        }
    }

    /// Slower than `check`, and a difference lasts, so it need not follow every step.
    pub fn check_copies(&self) {
        self.sites.iter().for_each(Site::check_copies);
    }

    /// Left alone with only its own schedule, a sale ends every hold and forgets all that it may.
    pub fn run_down(&mut self, sale: usize) {
        while let Some(due_ms) =
            Some(self.sites[sale].shop.sale.next_due_ms(self.now_ms)).filter(|&ms| ms != NEVER)
        {
            self.now_ms = self.now_ms.max(due_ms);
            self.take(&Step::DueWork(sale));
        }
        self.take(&Step::SendBacklog(sale, usize::MAX));
        self.check();
        let Site { shop: Shop { sale, .. }, naive, .. } = &self.sites[sale];
        assert_eq!(sale.totals().held, 0);
        assert!(naive.entries.is_none() && (naive.settings.end_ms == 0 || naive.queue.is_empty()));
        if naive.settings.retain_ms != 0 {
            assert!(naive.orders.len() == naive.queue.len() && naive.restocks.is_empty());
            let keeps_buyers = naive.settings.limit != 0 && naive.period.is_none();
            assert!(keeps_buyers || sale.buyer_count() <= naive.queue.len());
        }
    }
}
