//! Whether someone can have more units: the test that purchases, amendments and late confirmations share.

use std::cmp::Ordering;
use std::iter;

use crate::codec::limits::MAX_BUYER_ORDERS;
use crate::model::sale::buyers::Lookup;
use crate::model::sale::period::Period;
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
    /// When the order was made, which decides its period.
    pub made_ms: u64,
    pub is_late_payment: bool,
}

impl Sale {
    /// `Limit`, `SoldOut` or `Ok`.
    #[inline(always)]
    fn check_availability(&self, request: &UnitRequest) -> Status {
        let limit = self.settings.limit;
        if limit != 0 && self.units_against_limit(request) + request.quantity > limit {
            Status::Limit
        } else if self.free_units() < request.quantity {
            Status::SoldOut
        } else {
            Status::Ok
        }
    }

    #[inline(always)]
    fn units_against_limit(&self, request: &UnitRequest) -> u64 {
        let Some(buyer) = request.buyer else { return request.own_units };
        match self.period() {
            None => self.units_of_buyer(buyer),
            Some(period) => self.units_in_period(period, buyer, request),
        }
    }

    #[inline(always)]
    fn units_of_buyer(&self, buyer: &Lookup) -> u64 {
        self.buyers.totals(&self.log, buyer).map_or(0, |totals| totals.taken() + totals.queued)
    }

    /// What the buyer has used of the limit in the period that the request belongs to.
    #[inline(never)]
    fn units_in_period(&self, period: Period, buyer: &Lookup, request: &UnitRequest) -> u64 {
        let (start_ms, latest) = (period.start_of(request.made_ms), self.buyers.period_use(&self.log, buyer));
        match latest.start_ms.cmp(&start_ms) {
            Ordering::Less => 0,
            Ordering::Equal => latest.units,
            // Only the latest period is counted. An earlier one gets all that is not known to belong to another.
            Ordering::Greater if request.is_late_payment => {
                let orders = self.buyers.orders(&self.log, buyer).take(MAX_BUYER_ORDERS);
                let uses = orders.map(|at| self.buyers.use_shown_by(&self.log, iter::once(at)));
                let others = uses.filter(|used| ![start_ms, latest.start_ms].contains(&used.start_ms));
                let elsewhere = latest.units + others.map(|used| used.units).sum::<u64>();
                self.units_of_buyer(buyer).saturating_sub(elsewhere)
            }
            // The clock has stepped back into a period that is over for this buyer.
            Ordering::Greater => self.settings.limit,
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
        let (made_ms, is_late_payment) = (order.created_ms, !order.state.has_units());
        let own_units = if is_late_payment { 0 } else { order.quantity };
        let has_renewed = self.sale.period().is_some_and(|period| period.renews_ms(made_ms) <= self.now_ms);
        if has_renewed && !is_late_payment {
            return Status::Limit;
        }
        // Copied, since expiring holds changes the sale.
        let buyer = order.buyer.map(<[u8]>::to_vec);
        let buyer = self.sale.find_buyer(buyer.as_deref());
        self.expire_then_check(
            &UnitRequest { buyer: buyer.as_ref(), quantity, own_units, made_ms, is_late_payment },
            budget,
        )
    }
}
