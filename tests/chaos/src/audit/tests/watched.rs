use super::case::{Case, SECOND};
use crate::audit::Check::*;
use crate::history::{Episode, Till};

#[test]
fn an_event_that_was_read_must_stay_in_the_stream() {
    let mut case = Case::new();
    let event = case.sell("first", 1).sales[0].events[0].clone();
    // A reader may get an event twice.
    case.history.seen = vec![("a".into(), event.clone()); 2];
    case.trips(&[]);
    case.history.seen.push(("b".into(), event));
    case.trips(&[UndoneEvent]);
}

/// Each sale is its second, and the units that it left.
fn with_sales(sales: [(i64, i64); 3], failover_seconds: i64) -> Case {
    let mut case = Case::new();
    let sales = sales.map(|(second, left)| (second * SECOND, left)).into();
    case.history.tills.push(Till { counter: "counter".into(), sales });
    let (began, ended, failover) = (SECOND, 40 * SECOND, failover_seconds * SECOND);
    case.history.episodes.push(Episode { fault: "a fault".into(), began, ended, failover });
    case
}

#[test]
fn selling_resumes_within_the_grace_and_the_failover() {
    with_sales([(0, 9), (1, 8), (18, 7)], 0).trips(&[]);
    with_sales([(0, 9), (1, 8), (25, 7)], 0).trips(&[LongPause]);
    with_sales([(0, 9), (1, 8), (25, 7)], 6).trips(&[]);
}

#[test]
fn a_counter_falls_with_each_purchase() {
    with_sales([(0, 9), (1, 7), (2, 6)], 0).trips(&[]);
    with_sales([(0, 9), (1, 8), (2, 8)], 0).trips(&[LostOrder]);
}
