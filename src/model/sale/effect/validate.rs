//! Whether stored or replicated effects keep a sale's invariants. Nothing here changes the sale.
//!
//! An effect is checked against a few sums and against the one order or restock that it names. Those are
//! cheap to copy, so a whole payload can be tried out before any of it is applied.

use ahash::AHashMap;

use super::encode::SaleEffect;
use super::validate_units::UnitsSummary;
use crate::codec::limits::{MAX_AMENDMENTS_WITH_REFUNDS, MAX_QUEUED_QUANTITY, MAX_UNITS};
use crate::codec::payload::Effect;
use crate::codec::wire::{Invalid, Reader, ensure};
use crate::model::sale::order::{Edit, Mark, Order, SALES_HOLD, Standing, State};
use crate::model::sale::state::Sale;
use crate::model::sale::store::index::Id;
use crate::model::sale::store::position::Position;
use crate::model::sale::totals::{Inventory, Totals};
use crate::model::sale::units::owners::Retirement;

/// What an effect names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RecordId<'a> {
    Order(&'a [u8]),
    Restock(&'a [u8]),
}

impl<'a> RecordId<'a> {
    #[inline]
    pub fn of(effect: &SaleEffect<'a>) -> Option<Self> {
        use SaleEffect::*;
        match *effect {
            Place(Order { id, .. }, _) | Import(Order { id, .. }, _) | ForgetOrder(id) => {
                Some(Self::Order(id))
            }
            Move { id, .. } | Amend { id, .. } | RememberEdit { id, .. } => Some(Self::Order(id)),
            Restock { id, .. } | RememberRestock { id, .. } | ForgetRestock(id) => Some(Self::Restock(id)),
            _ => None,
        }
    }
}

/// What the checks need to know of a subject.
#[derive(Clone, Copy)]
enum Summary {
    Absent,
    Restock,
    Order(OrderSummary),
}

#[derive(Clone, Copy)]
struct OrderSummary {
    state: State,
    mark: Mark,
    quantity: u64,
    edits: usize,
    is_early_cancel: bool,
}

/// What the checks need to know of the sale as a whole.
struct SaleSummary<'a> {
    sale: &'a Sale,
    inventory: Inventory,
    waiting_events: u64,
    has_draw: bool,
    awaits_draw: bool,
    room: usize,
    orders: usize,
    has_period: bool,
    units: Option<Box<UnitsSummary<'a>>>,
}

impl Sale {
    #[inline]
    pub(crate) fn locate(&self, record_id: RecordId) -> Option<Position> {
        match record_id {
            RecordId::Order(id) => self.find_order(Id::new(id)),
            RecordId::Restock(id) => self.find_restock(Id::new(id)),
        }
    }

    /// `found` is where the effect's subject is.
    #[inline]
    pub(crate) fn check(&self, effect: &SaleEffect, found: Option<Position>) -> Result<(), Invalid> {
        self.sums().validate(effect, self.known(found)).map(drop)
    }

    /// Checks each effect as if those before it had been applied.
    pub(crate) fn check_all(&self, mut effects: Reader) -> Result<(), Invalid> {
        // About the size of a purchase's effect.
        let mut changed = AHashMap::with_capacity((effects.0.len() / 32).min(2048));
        let mut sums = self.sums();
        while !effects.is_empty() {
            let effect = SaleEffect::read(&mut effects)?;
            let known = match RecordId::of(&effect) {
                Some(record_id) => {
                    changed.entry(record_id).or_insert_with(|| self.known(self.locate(record_id)))
                }
                None => &mut Summary::Absent,
            };
            *known = sums.validate(&effect, *known)?;
        }
        Ok(())
    }

    #[inline]
    fn known(&self, found: Option<Position>) -> Summary {
        let Some(position) = found else { return Summary::Absent };
        self.log.order(position).map_or(Summary::Restock, |order| {
            Summary::Order(OrderSummary { edits: self.log.edit_count(position), ..OrderSummary::of(&order) })
        })
    }

    #[inline]
    fn sums(&self) -> SaleSummary<'_> {
        SaleSummary {
            sale: self,
            inventory: self.inventory,
            waiting_events: self.waiting_events(),
            has_draw: self.draw().is_some(),
            awaits_draw: self.awaits_draw(),
            room: self.log.room(),
            orders: self.order_count(),
            has_period: self.period().is_some(),
            units: self.unit_kind().map(|kind| UnitsSummary::new(self, kind)),
        }
    }
}

impl Summary {
    fn order(self) -> Result<OrderSummary, Invalid> {
        if let Self::Order(facts) = self { Ok(facts) } else { Err(Invalid("an order is unknown")) }
    }
}

impl<'a> SaleSummary<'a> {
    /// Books the effect, and gives what is then known of its subject.
    fn validate(&mut self, effect: &SaleEffect<'a>, known: Summary) -> Result<Summary, Invalid> {
        let lost = self.inventory.lost;
        let after = self.validate_sums(effect, known)?;
        let Some(listed) = effect.order_units().filter(|listed| self.units.is_some() || !listed.is_empty())
        else {
            return Ok(after);
        };
        let Some(RecordId::Order(id)) = RecordId::of(effect) else { unreachable!("only an order has units") };
        let no_restock = match effect {
            SaleEffect::Move { to, .. } => to.mark == Mark::NoRestock,
            SaleEffect::Amend { edit, .. } => edit.no_restock,
            _ => false,
        };
        let (from, to) = (known.order().ok().map(|order| order.state), after.order()?);
        self.inventory.lost =
            lost + self.units()?.change_order(id, from, (to.state, to.quantity), listed, no_restock)?;
        Ok(after)
    }

    fn units(&mut self) -> Result<&mut UnitsSummary<'a>, Invalid> {
        self.units.as_deref_mut().ok_or(Invalid("the sale's units have no names"))
    }

    fn has_had_buyers(&self) -> bool {
        self.orders != 0 || self.inventory.totals.sold != 0
    }

    fn validate_sums(&mut self, effect: &SaleEffect<'a>, known: Summary) -> Result<Summary, Invalid> {
        const STOCK_HAS_NAMES: &str = "the stock of named units changes without names";
        use SaleEffect::*;
        match *effect {
            Place(ref order, _) => {
                self.can_take(Totals::of((order.state, order.quantity)).taken())?;
                return self.place(order, known).map(Summary::Order);
            }
            Import(ref order, _) => return self.import(order, known).map(Summary::Order),
            Move { to, .. } => return self.move_order(known.order()?, to).map(Summary::Order),
            Amend { ref edit, .. } => return self.amend(known.order()?, edit).map(Summary::Order),
            RememberEdit { .. } => return known.order()?.with_another_edit().map(Summary::Order),
            RememberRestock { delta, .. } => return self.remember_restock(delta, known),
            Restock { delta, .. } => {
                ensure(self.units.is_none(), STOCK_HAS_NAMES)?;
                let total =
                    self.inventory.total.checked_add_signed(delta).filter(|&total| total <= MAX_UNITS);
                let total = total.filter(|_| self.inventory.available().checked_add_signed(delta).is_some());
                self.inventory.total = total.ok_or(Invalid("a restock is out of range"))?;
                return self.remember_restock(delta, known);
            }
            SetStock { total, lost, .. } => {
                let is_same = (total, lost) == (self.inventory.total, self.inventory.lost);
                ensure(self.units.is_none() || is_same, STOCK_HAS_NAMES)?;
                ensure(self.inventory.totals.taken() + lost <= MAX_UNITS, "more is lost than was in stock")?;
                (self.inventory.total, self.inventory.lost) = (total, lost);
            }
            Sell { buyer, quantity, .. } if self.units.is_some() => {
                ensure(quantity != 0 && buyer.is_some(), "a purchase is of nothing")?;
                self.units()?.credit_buyer(quantity)?;
            }
            Sell { quantity, .. } => {
                ensure(quantity != 0, "a purchase is of nothing")?;
                self.can_take(quantity)?;
                self.inventory.totals.sold += quantity;
            }
            OpenDraw(_) => {
                ensure(!self.has_draw, "a sale has two draws")?;
                (self.has_draw, self.awaits_draw) = (true, true);
            }
            Draw => {
                ensure(self.awaits_draw, "there is no draw to make")?;
                self.awaits_draw = false;
            }
            ForgetOrder(_) => {
                ensure(!known.order()?.state.is_pending(), "a held or queued order cannot be forgotten")?;
                self.orders -= 1;
            }
            ForgetRestock(_) => ensure(matches!(known, Summary::Restock), "a restock is unknown")?,
            NameUnits(kind) => {
                let is_empty =
                    !self.has_had_buyers() && (self.inventory.total, self.inventory.lost) == (0, 0);
                ensure(is_empty && self.units.is_none(), "a sale that is in use changes its kind")?;
                self.units = Some(UnitsSummary::new(self.sale, kind));
            }
            AddUnits { id, names } => {
                self.units()?.add_row(id, names)?;
                self.inventory.total += names.count();
            }
            Retire(retirement, ref units) => {
                self.units()?.retire(retirement, units)?;
                let Inventory { totals, lost, .. } = &mut self.inventory;
                *if retirement == Retirement::Sold { &mut totals.sold } else { lost } += units.len() as u64;
            }
            SetPeriod(period) => {
                ensure(period.length_ms != 0, "a period has no length")?;
                ensure(
                    !self.has_had_buyers() && !self.has_period,
                    "a sale that is in use changes its period",
                )?;
                self.has_period = true;
            }
            SetPeriodUse { .. } => ensure(self.has_period, "the sale has no period")?,
            SkipTo(_) => self.use_room()?,
            Defer(_) | Enqueue(_) => self.waiting_events += 1,
            StreamUnreachable => ensure(self.waiting_events != 0, "no event waits for the stream")?,
            Dequeue(count) => {
                let left = self.waiting_events.checked_sub(count);
                self.waiting_events = left.ok_or(Invalid("more events are sent than are queued"))?;
            }
            Configure(_) | ConfigureMore { .. } | ForgetBuyer(_) => {}
        }
        Ok(Summary::Absent)
    }

    fn can_take(&self, units: u64) -> Result<(), Invalid> {
        ensure(units <= self.inventory.available(), "more is taken than is in stock")
    }

    fn use_room(&mut self) -> Result<(), Invalid> {
        self.room = self.room.checked_sub(1).ok_or(Invalid("a sale is too large"))?;
        Ok(())
    }

    fn remember_restock(&mut self, delta: i64, known: Summary) -> Result<Summary, Invalid> {
        ensure(delta != 0, "a restock is of nothing")?;
        ensure(matches!(known, Summary::Absent), "a restock is there twice")?;
        self.use_room().map(|()| Summary::Restock)
    }

    fn place(&mut self, order: &Order, known: Summary) -> Result<OrderSummary, Invalid> {
        let Order { state, quantity, .. } = *order;
        let may_be_empty = state == State::Cancelled && order.buyer.is_none();
        ensure(!order.is_early_cancel() || may_be_empty, "a purchase is of nothing")?;
        if state == State::Queued {
            let is_in_range = quantity <= MAX_QUEUED_QUANTITY && order.stamp_ms <= SALES_HOLD;
            ensure(is_in_range, "a queued order is out of range")?;
        }
        ensure(matches!(known, Summary::Absent), "an order is there twice")?;
        self.use_room()?;
        self.orders += 1;
        self.inventory.totals.add(state, quantity);
        Ok(OrderSummary::of(order))
    }

    fn import(&mut self, order: &Order, known: Summary) -> Result<OrderSummary, Invalid> {
        let Order { state, mark, quantity, .. } = *order;
        ensure(state != State::Queued, "a queued order cannot be imported")?;
        let imported = if let Summary::Order(from) = known {
            ensure(state.progress() >= from.state.progress(), "an order cannot move to that state")?;
            ensure(quantity != 0 && !from.is_early_cancel, "a purchase is of nothing")?;
            self.inventory.transfer((from.state, from.quantity), (state, quantity), false);
            OrderSummary { state, mark, quantity, ..from }
        } else {
            self.place(order, known)?
        };
        let is_in_range = self.inventory.totals.taken() + self.inventory.lost <= MAX_UNITS;
        ensure(is_in_range, "an import is out of range").map(|()| imported)
    }

    fn move_order(&mut self, from: OrderSummary, to: Standing) -> Result<OrderSummary, Invalid> {
        let is_allowed = match (from.state, to.state) {
            (_, State::Queued) => false,
            (State::Held | State::Queued, _) | (State::Sold, State::Refunded) => true,
            (State::Expired, State::Sold | State::Expired) => from.mark == Mark::LateWindow,
            _ => false,
        };
        ensure(is_allowed, "an order cannot move to that state")?;
        if to.state.has_units() && !from.state.has_units() {
            self.can_take(from.quantity)?;
        }
        self.inventory.transfer(
            (from.state, from.quantity),
            (to.state, from.quantity),
            to.mark == Mark::NoRestock,
        );
        Ok(OrderSummary { state: to.state, mark: to.mark, ..from })
    }

    fn amend(&mut self, from: OrderSummary, edit: &Edit) -> Result<OrderSummary, Invalid> {
        ensure(from.state.has_units(), "an order without units cannot be amended")?;
        let quantity = from.quantity.saturating_add_signed(edit.delta);
        ensure(quantity != 0, "an amendment leaves nothing")?;
        self.can_take(quantity.saturating_sub(from.quantity))?;
        self.inventory.transfer((from.state, from.quantity), (from.state, quantity), edit.no_restock);
        OrderSummary { quantity, ..from }.with_another_edit()
    }
}

impl OrderSummary {
    fn of(order: &Order) -> Self {
        let Order { state, mark, quantity, .. } = *order;
        Self { state, mark, quantity, edits: 0, is_early_cancel: order.is_early_cancel() }
    }

    fn with_another_edit(self) -> Result<Self, Invalid> {
        ensure(self.edits < MAX_AMENDMENTS_WITH_REFUNDS, "an order has too many amendments")?;
        Ok(Self { edits: self.edits + 1, ..self })
    }
}
