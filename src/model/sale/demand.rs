//! Whether someone can have more units: the test that purchases, amendments and late confirmations share.

use super::buyers::Lookup;
use super::pace::Budget;
use super::state::Sale;
use super::store::position::Position;
use super::writer::SaleWriter;
use crate::model::status::Status;

#[derive(Clone, Copy)]
pub(super) struct Demand<'a> {
    /// Needed only under a limit.
    pub buyer: Option<&'a Lookup<'a>>,
    pub quantity: u64,
    /// What the order has already. Without a buyer, that is all that counts against a limit.
    pub own_units: u64,
}

impl Sale {
    /// `Limit`, `SoldOut` or `Ok`.
    #[inline(always)]
    fn decide_demand(&self, demand: &Demand) -> Status {
        let units_of =
            |buyer| self.buyers.totals(&self.log, buyer).map_or(0, |totals| totals.taken() + totals.queued);
        let limit = self.settings.limit;
        if limit != 0 && demand.buyer.map_or(demand.own_units, units_of) + demand.quantity > limit {
            Status::Limit
        } else if self.free_units() < demand.quantity {
            Status::SoldOut
        } else {
            Status::Ok
        }
    }
}

impl SaleWriter<'_> {
    /// `Limit`, `SoldOut` or `Ok`, once overdue holds are out of the way. It takes no units.
    #[inline(always)]
    pub(super) fn make_way(&mut self, demand: &Demand, budget: &mut Budget) -> Status {
        match self.sale.decide_demand(demand) {
            refusal if refusal != Status::Ok && self.sale.has_overdue(self.now_ms) => {
                self.expire_for(demand, refusal, budget)
            }
            status => status,
        }
    }

    #[cold]
    fn expire_for(&mut self, demand: &Demand, mut status: Status, budget: &mut Budget) -> Status {
        if let (Status::Limit, Some(buyer)) = (status, demand.buyer) {
            self.expire_those_of(buyer);
            self.serve(budget);
            status = self.sale.decide_demand(demand);
        }
        if status == Status::SoldOut {
            self.expire_on_the_way(budget);
            self.serve(budget);
            status = self.sale.decide_demand(demand);
        }
        status
    }

    /// As `make_way`, for more units for the order at `position`.
    pub(super) fn make_way_for_order(
        &mut self,
        position: Position,
        quantity: u64,
        budget: &mut Budget,
    ) -> Status {
        self.serve(budget);
        let Some(order) = self.sale.log.order(position) else { return Status::NotFound };
        let own_units = if order.state.has_units() { order.quantity } else { 0 };
        // Copied, since making way changes the sale.
        let buyer = order.buyer.map(<[u8]>::to_vec);
        let buyer = self.sale.find_buyer(buyer.as_deref());
        self.make_way(&Demand { buyer: buyer.as_ref(), quantity, own_units }, budget)
    }
}
