use super::case::{Case, REFUND, SECOND, amend};
use crate::audit::Check::*;
use crate::books::Books;
use crate::history::Raffle;
use crate::history::Verb::{Buy, Cancel, Confirm};
use crate::shop::MAX_QUEUE;

/// Three units, two of them held and one sold. Then a pair and a single wait for them.
fn queue() -> Case {
    let mut case = Case::new();
    case.supply(3).hold("held", 2).sell("sold", 1).enqueue("pair", 2).enqueue("single", 1);
    case
}

/// The sold unit comes back, and is kept for the pair.
fn gathering() -> Case {
    let mut case = queue();
    case.about("sold").told(REFUND, "OK").event("refunded");
    case
}

fn pay(case: &mut Case) -> &mut Case {
    case.about("held").told(Confirm, "OK").event("sold")
}

#[test]
fn a_queue_that_is_served_in_order_passes() {
    queue()
        .about("held")
        .told(Cancel, "OK")
        .event("cancelled")
        .about("pair")
        .event("sold")
        .told(Buy, "OK")
        .trips(&[]);
}

#[test]
fn a_small_order_passes_only_one_that_cannot_be_served() {
    pay(&mut gathering()).about("single").event("sold").trips(&[]);
    pay(gathering().about("single").event("sold")).trips(&[OutOfTurn]);
}

#[test]
fn a_purchase_or_an_amendment_that_overtakes_the_queue() {
    pay(gathering().sell("bot", 1)).trips(&[OutOfTurn]);
    pay(gathering().about("held").told(amend(1, 1), "OK").event("amended")).trips(&[OutOfTurn]);
}

#[test]
fn units_that_wait_although_an_order_could_take_them() {
    pay(&mut gathering()).trips(&[Stranded]);
    pay(&mut gathering()).wait(1).about("single").event("sold").trips(&[Stranded]);
    pay(&mut queue()).supply(5).about("pair").event("sold").trips(&[]);
    pay(&mut queue()).supply(5).wait(1).about("pair").event("sold").trips(&[Stranded]);
}

#[test]
fn a_queued_order_that_is_lost_or_served_twice() {
    pay(&mut queue()).order("o", 1, 0).told(Buy, "QUEUED").trips(&[LostOrder]);
    pay(&mut queue()).about("single").event("expired").trips(&[LostOrder]);
    pay(&mut queue()).about("single").told(Buy, "OK").trips(&[LostOrder]);
    pay(&mut gathering())
        .about("single")
        .event("sold")
        .told(Buy, "OK")
        .told(Buy, "QUEUED")
        .trips(&[LostOrder]);
    pay(&mut gathering()).about("single").event("sold").event("sold").trips(&[TakenTwice]);
}

#[test]
fn positions_that_are_not_the_order_of_arrival() {
    pay(&mut queue()).trips(&[]);
    let swap = |books: &mut Books| books.queue = vec![(1, "single".into()), (2, "pair".into())];
    pay(&mut queue()).trips_after(swap, &[StreamDiffers]);
}

#[test]
fn a_queue_past_its_bound() {
    let mut case = Case::new();
    case.supply(0);
    for number in 0..MAX_QUEUE {
        case.enqueue(&format!("o{number}"), 1);
    }
    case.trips(&[]);
    case.enqueue("one more", 1).trips(&[QueueTooLong]);
}

const SEED: &str = "0000000000000000000000000000000000000000000000000000000000000000";
const COMMITMENT: &str = "66687aadf862bd776c8fc18b8e9f8e20089714856ee233b3902a591d0d5f2925";
/// By `sha256sum` of that seed and each name.
const DRAWN: [&str; 3] = ["bob", "ann", "cat"];

/// Three entries of three units each for six units, at the moment of the draw. The sale ends 10 seconds later.
fn raffle() -> Case {
    let mut case = Case::new();
    case.history.raffles.push(Raffle { sale: "a".into(), commitment: Some(COMMITMENT.into()), seed: None });
    let start = case.enqueue("ann", 3).enqueue("bob", 3).enqueue("cat", 3).wait(1).now;
    let books = &mut case.sales[0];
    (books.start, books.end) = (Some(start), Some(start + 10 * SECOND));
    (books.commitment, books.seed) = (Some(COMMITMENT.into()), Some(SEED.into()));
    case
}

fn serve<'a>(case: &'a mut Case, [first, second, loser]: [&str; 3]) -> &'a mut Case {
    case.about(first).event("sold").about(second).event("sold").wait(10).about(loser).event("expired")
}

#[test]
fn a_draw_that_goes_by_arrival_or_comes_early() {
    serve(&mut raffle(), DRAWN).trips(&[]);
    serve(&mut raffle(), ["ann", "bob", "cat"]).trips(&[OutOfTurn]);
    serve(raffle().wait(-1).about("ann").event("sold").wait(2), DRAWN).trips(&[OutOfTurn, TakenTwice]);
}

#[test]
fn an_entry_that_expires_at_the_end_although_it_fits() {
    let mut case = raffle();
    case.wait(10)
        .about(DRAWN[0])
        .event("sold")
        .about(DRAWN[1])
        .event("expired")
        .about(DRAWN[2])
        .event("sold");
    case.trips(&[Stranded]);
}

#[test]
fn a_seed_that_was_shown_early_changed_or_never_shown() {
    let mut shown_early = raffle();
    shown_early.history.raffles[0].seed = Some(SEED.into());
    serve(&mut shown_early, DRAWN).trips(&[BrokenCommitment]);
    let mut changed = raffle();
    changed.history.raffles[0].commitment = Some(SEED.into());
    serve(&mut changed, DRAWN).trips(&[BrokenCommitment]);
    serve(&mut raffle(), ["ann", "bob", "cat"]).trips_after(|books| books.seed = None, &[BrokenCommitment]);
}
