//! Whether someone can have more units: the test that purchases, amendments and late confirmations share.

use crate::model::sale::buyers::Lookup;
use crate::model::sale::state::Sale;
use crate::model::sale::store::position::Position;
use crate::model::sale::timed::pace::Budget;
use crate::model::sale::writer::SaleWriter;
use crate::model::status::Status;

#[derive(Clone, Copy)]
pub struct UnitRequest<'a> {
    /// Needed only under a limit.
    pub buyer: Option<&'a Lookup<'a>>,
    pub quantity: u64,
    /// What the order has already. Without a buyer, that is all that counts against a limit.
    pub own_units: u64,
}

impl Sale {
    /// `Limit`, `SoldOut` or `Ok`.
    #[inline(always)]
    fn check_availability(&self, request: &UnitRequest) -> Status {
        let units_of =
            |buyer| self.buyers.totals(&self.log, buyer).map_or(0, |totals| totals.taken() + totals.queued);
        let limit = self.settings.limit;
        if limit != 0 && request.buyer.map_or(request.own_units, units_of) + request.quantity > limit {
            Status::Limit
        } else if self.free_units() < request.quantity {
            Status::SoldOut
        } else {
            Status::Ok
        }
    }
}

impl SaleWriter<'_> {
    /// `Limit`, `SoldOut` or `Ok`, once overdue holds are out of the way. It takes no units.
    #[inline(always)]
    pub(crate) fn expire_then_check(&mut self, request: &UnitRequest, budget: &mut Budget) -> Status {
        match self.sale.check_availability(request) {
            refusal if refusal != Status::Ok && self.sale.has_overdue(self.now_ms) => {
                self.expire_and_recheck(request, refusal, budget)
            }
            status => status,
        }
    }

    #[cold]
    fn expire_and_recheck(
        &mut self,
        request: &UnitRequest,
        mut status: Status,
        budget: &mut Budget,
    ) -> Status {
        if let (Status::Limit, Some(buyer)) = (status, request.buyer) {
            self.expire_buyers_holds(buyer);
            self.serve(budget);
            status = self.sale.check_availability(request);
        }
        if status == Status::SoldOut {
            self.expire_within_budget(budget);
            self.serve(budget);
            status = self.sale.check_availability(request);
        }
        status
    }

    /// As `expire_then_check`, for more units for the order at `position`.
    pub(crate) fn expire_then_check_order(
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
        self.expire_then_check(&UnitRequest { buyer: buyer.as_ref(), quantity, own_units }, budget)
    }
}
