use super::case::{Case, HOLD_MS, amend};
use crate::audit::Check::*;
use crate::history::Verb::{Buy, Confirm};

fn cart(status: &str) -> Case {
    let mut case = Case::new();
    case.order("cart", 2, HOLD_MS).with(|order| order.sales.push("b".into())).told(Buy, status).event("held");
    case
}

#[test]
fn a_cart_that_is_edited_and_paid_as_one_passes() {
    cart("OK").told(amend(1, -1), "OK").event("amended").told(Confirm, "OK").event("sold").trips(&[]);
}

#[test]
fn a_cart_that_is_half_paid() {
    let mut case = cart("OK");
    case.wait(5).event("expired").told(Confirm, "OK").event("sold").sales[1].events.pop();
    case.trips(&[SplitCart, LostOrder]);
}

#[test]
fn half_a_cart_that_its_buyer_never_heard_of() {
    let mut case = cart("EXPIRED");
    case.wait(5).event("expired").trips(&[]);
    case.sales[1].events.clear();
    case.trips(&[SplitCart]);
}

#[test]
fn a_cart_whose_lines_have_different_deadlines() {
    let mut case = cart("OK");
    case.wait(5).event("expired").sales[1].events[0].deadline = Some(0);
    case.trips(&[SplitCart]);
}
