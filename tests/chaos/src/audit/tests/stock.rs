use super::case::{Case, REFUND, WRITE_OFF, amend};
use crate::audit::Check::*;
use crate::books::Totals;
use crate::history::Verb::{Buy, Cancel, Confirm};
use crate::shop::{BUYER_LIMIT, OPENING_STOCK};

fn sold_out() -> Case {
    let mut case = Case::new();
    for number in 0..OPENING_STOCK {
        case.sell(&format!("o{number}"), 1);
    }
    case
}

#[test]
fn a_forgotten_order_whose_unit_is_sold_again() {
    let mut case = sold_out();
    case.sales[0].events.pop();
    case.sell("again", 1).trips(&[Oversold, LostOrder]);
}

#[test]
fn a_unit_sold_before_it_was_supplied_or_returned() {
    sold_out().supply(OPENING_STOCK + 1).sell("more", 1).trips(&[]);
    sold_out().sell("more", 1).supply(OPENING_STOCK + 1).trips(&[Oversold]);
    sold_out().told(REFUND, "OK").event("refunded").sell("more", 1).trips(&[]);
    sold_out().sell("more", 1).about("o0").told(REFUND, "OK").event("refunded").trips(&[Oversold]);
}

#[test]
fn a_unit_sold_although_it_was_lost() {
    sold_out().told(WRITE_OFF, "OK").event("refunded").sell("more", 1).trips(&[Oversold]);
}

#[test]
fn a_unit_taken_during_a_shortfall() {
    let short = || {
        let mut case = Case::new();
        case.hold("held", 2).supply(1);
        case
    };
    short().told(Confirm, "OK").event("sold").trips(&[]);
    short().told(Cancel, "OK").event("cancelled").sell("o", 1).trips(&[]);
    short().told(Cancel, "OK").event("cancelled").sell("o", 2).trips(&[Oversold]);
    short().told(amend(1, 1), "OK").event("amended").told(Confirm, "OK").event("sold").trips(&[Oversold]);
}

#[test]
fn a_buyer_past_the_limit() {
    let second_order = |first, status, event| {
        let mut case = Case::new();
        case.sell("greedy", first).supply(if event == "queued" { first } else { OPENING_STOCK });
        case.order("o", 1, 0).with(|order| order.buyer = "greedy".into()).told(Buy, status).event(event);
        case
    };
    second_order(BUYER_LIMIT - 1, "OK", "sold").trips(&[]);
    second_order(BUYER_LIMIT, "OK", "sold").trips(&[OverLimit]);
    second_order(BUYER_LIMIT, "QUEUED", "queued").trips(&[OverLimit]);
    let mut forgotten = second_order(BUYER_LIMIT, "OK", "sold");
    forgotten.sales[0].events.remove(0);
    forgotten.trips(&[OverLimit, LostOrder]);
}

#[test]
fn a_supply_that_takes_effect_again() {
    let mut case = Case::new();
    case.supply(40).history.supplies[0].taken_again = true;
    case.trips(&[TakenTwice]);
}

#[test]
fn totals_that_do_not_add_up() {
    let damages: [fn(&mut Totals); 6] = [
        |totals| totals.stock += 1,
        |totals| totals.available += 1,
        |totals| totals.shortfall += 1,
        |totals| totals.sold -= 1,
        |totals| totals.queued += 1,
        |totals| (totals.lost, totals.available, totals.stock) = (1, totals.available - 1, totals.stock - 1),
    ];
    for damage in damages {
        Case::new().sell("o", 2).supply(9).trips_after(|books| damage(&mut books.totals), &[Unbalanced]);
    }
}
