use super::case::{Case, REFUND, WRITE_OFF, amend};
use crate::audit::Check::*;
use crate::books::{Books, Event, Totals};
use crate::history::Order;
use crate::history::Verb::{self, Buy, Cancel, Confirm, Extend};

/// Orders that end in every way that needs no queue.
fn sound() -> Case {
    let mut case = Case::new();
    case.hold("paid", 2).told(amend(1, 2), "OK").event("amended").told(Confirm, "OK").event("sold");
    case.told(Verb::Amend { id: 2, delta: -1, norestock: true }, "OK").event("amended");
    case.told(amend(1, 2), "OK").told(amend(3, -4), "EXCEEDED").told(Cancel, "SOLD").told(Buy, "OK");
    case.hold("cancelled", 1).told(Cancel, "OK").event("cancelled").told(Buy, "CANCELLED");
    case.hold("emptied", 2).told(amend(1, -2), "OK").event("cancelled").told(amend(1, -2), "OK");
    case.sell("refunded", 1).told(REFUND, "OK").event("refunded").told(WRITE_OFF, "CONFLICT");
    case.sell("broken", 2).told(WRITE_OFF, "OK").event("refunded");
    case.hold("late", 1).wait(5).event("expired").told(Confirm, "OK").event("sold");
    case.hold("too late", 1).wait(5).event("expired").told(Confirm, "EXPIRED");
    case.order("refused", 1, 0).told(Buy, "LIMIT");
    case
}

fn expired() -> Case {
    let mut case = Case::new();
    case.hold("o", 1).wait(5).event("expired");
    case
}

#[test]
fn a_sound_run_passes() {
    sound().trips(&[]);
    let totals = Totals { stock: 27, available: 23, sold: 4, lost: 3, ..Totals::default() };
    assert_eq!(sound().close().sales[0].totals, totals);
}

#[test]
fn a_lost_purchase_payment_cancellation_or_refund() {
    Case::new().order("o", 1, 0).told(Buy, "OK").trips(&[LostOrder]);
    Case::new().hold("o", 1).told(Confirm, "OK").wait(5).event("expired").trips(&[LostOrder]);
    Case::new().hold("o", 1).told(Cancel, "OK").event("sold").trips(&[LostOrder]);
    Case::new().sell("o", 1).told(REFUND, "OK").trips(&[LostOrder]);
}

#[test]
fn an_order_that_ended_in_a_way_that_nobody_asked_for() {
    Case::new().sell("o", 1).event("refunded").trips(&[LostOrder]);
    Case::new().hold("o", 1).event("cancelled").trips(&[LostOrder]);
    expired().event("sold").trips(&[LostOrder]);
}

#[test]
fn an_order_with_another_buyer_or_other_data() {
    Case::new().sell("o", 1).with(|order| order.buyer = "another".into()).trips(&[LostOrder]);
    Case::new().sell("o", 1).with(|order| order.data = None).trips(&[LostOrder]);
}

#[test]
fn an_order_that_was_unknown_for_a_while() {
    for (verb, status) in
        [(Buy, "SOLDOUT"), (Confirm, "NOTFOUND"), (Buy, "CANCELLED"), (amend(1, -1), "EXCEEDED")]
    {
        Case::new().sell("o", 1).told(verb, status).trips(&[LostOrder]);
    }
}

#[test]
fn a_hold_that_expired_early() {
    Case::new().hold("o", 1).wait(4).event("expired").trips(&[LostOrder]);
    Case::new().hold("o", 1).told(Buy, "EXPIRED").wait(4).event("expired").trips(&[LostOrder]);
    let forgets_extension = |order: &mut Order| order.calls[2].answered = order.calls[1].asked + 1;
    let mut case = Case::new();
    case.hold("o", 1).wait(4).told(Extend, "OK").told(Buy, "EXPIRED").event("expired").trips(&[]);
    case.with(forgets_extension).trips(&[LostOrder]);
}

#[test]
fn an_order_that_was_refused_or_never_made() {
    Case::new().order("o", 1, 0).told(Buy, "SOLDOUT").event("sold").trips(&[InventedOrder]);
    Case::new().sell("o", 1).with(|order| order.sales.clear()).trips(&[InventedOrder]);
}

#[test]
fn a_resend_that_takes_effect_again() {
    sound().about("paid").with(|order| order.calls.last_mut().unwrap().moved = true).trips(&[TakenTwice]);
    sound().about("paid").with(|order| order.calls[4].moved = true).trips(&[TakenTwice]);
    Case::new().sell("o", 1).event("sold").trips(&[TakenTwice]);
    Case::new().sell("o", 3).told(amend(1, -1), "OK").event("amended").event("amended").trips(&[TakenTwice]);
}

#[test]
fn an_amendment_that_was_lost_forgotten_or_made_although_refused() {
    Case::new().sell("o", 3).told(amend(1, -1), "OK").trips(&[LostOrder]);
    Case::new().sell("o", 3).told(amend(1, 1), "SOLD").event("amended").trips(&[LostOrder]);
    sound().about("emptied").told(amend(1, -2), "CANCELLED").trips(&[LostOrder]);
    let mut two_that_cancel_out = Case::new();
    two_that_cancel_out.hold("o", 2).told(amend(1, 1), "OK").told(amend(2, -1), "OK");
    two_that_cancel_out.told(Confirm, "OK").event("sold").trips(&[LostOrder]);
}

#[test]
fn broken_goods_that_went_back_on_sale() {
    let mut case = Case::new();
    case.sell("o", 2).told(REFUND, "OK").event("refunded");
    case.with(|order| order.calls[1].verb = WRITE_OFF).trips(&[LostOrder]);
}

#[test]
fn a_payment_after_the_late_window() {
    expired().wait(1).told(Confirm, "OK").event("sold").trips(&[SoldTooLate]);
}

#[test]
fn a_payment_after_the_late_window_was_closed() {
    let pays_after = |verb, status| {
        let mut case = expired();
        case.wait(-1).told(verb, status).told(Confirm, "OK").event("sold");
        case
    };
    pays_after(Cancel, "OK").trips(&[LostOrder]);
    pays_after(Confirm, "EXPIRED").trips(&[LostOrder]);
}

#[test]
fn an_event_that_is_missing_misplaced_wrong_or_invented() {
    let damages: [fn(&mut Books); 5] = [
        |books| drop(books.events.pop()),
        |books| books.events.swap(4, 5),
        |books| books.events[5].quantity = 2,
        |books| books.events[5].data = None,
        |books| books.events.push(Event { order: "ghost".into(), ..books.events[0].clone() }),
    ];
    for damage in damages {
        sound().trips_after(damage, &[StreamDiffers]);
    }
    let late_payment =
        |books: &mut Books| books.events.iter_mut().rfind(|event| event.order == "late").unwrap().from = None;
    sound().trips_after(late_payment, &[StreamDiffers]);
}
