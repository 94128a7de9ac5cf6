//! Expiry and `RETAIN` under a flood of writes, and with a clock that jumps.

use super::shop::*;
use crate::codec::limits::MAX_UNITS;
use crate::model::sale::{Purchase, SettingsChange, Settlement};
use crate::model::status::Status;

const DAY_MS: u64 = 86_400_000;

fn retaining(retain_ms: u64) -> Shop {
    Shop::new(MAX_UNITS, SettingsChange { retain_ms: Some(retain_ms), ..SettingsChange::default() })
}

/// 500 writes come in each millisecond, and the timer gets one step in ten. Gives the most that `measure` saw.
fn flood(mut shop: Shop, write: fn(&mut Shop, u64), measure: fn(&Shop) -> usize) -> usize {
    let mut most = 0;
    shop.is_timer_behind = true;
    for number in 0..150_000 {
        shop.now_ms = START_MS + number / 500;
        write(&mut shop, number);
        if number % 5000 == 0 {
            shop.writer().do_due_work();
        }
        most = most.max(measure(&shop));
    }
    most
}

#[test]
fn expiry_keeps_pace_with_a_flood_of_holds() {
    let hold = |shop: &mut Shop, number| _ = shop.buy(number, number, held_for(5));
    let most = flood(retaining(0), hold, |shop| shop.sale.totals().held as usize);
    assert!(most <= 10_000, "{most} were held at once");
}

#[test]
fn retention_keeps_pace_with_a_flood_of_anything_that_it_forgets() {
    let writes: [fn(&mut Shop, u64); 3] = [
        |shop, number| _ = shop.buy(number, number, held_for(number % 2)),
        |shop, number| _ = shop.settle(number, Settlement::Cancel),
        |shop, number| {
            _ = shop.writer().purchase(&Purchase { buyer: Some(&buyer_id(number)), ..held_for(0) })
        },
    ];
    for write in writes {
        let most = flood(retaining(1), write, |shop| shop.sale.order_count().max(shop.sale.buyer_count()));
        assert!(most <= 50_000, "{most} were stored at once");
    }
}

#[test]
fn a_refusal_is_free_while_the_timer_is_behind() {
    let mut shop = retaining(1);
    (0..1000).for_each(|number| _ = shop.buy(number, number, held_for(number % 2)));
    (shop.now_ms, shop.is_timer_behind) = (shop.now_ms + 10, true);
    shop.writer().do_due_work();
    assert_eq!(shop.buy(1000, 0, Purchase { holds_lock: false, ..held_for(0) }).status, Status::NotOwner);
    assert_eq!((shop.buy(998, 998, held_for(0)).status, shop.effect_count()), (Status::Repeat, 0));
    shop.buy(1000, 0, held_for(0));
    assert!(shop.effect_count() > 64);
}

#[test]
fn a_batch_of_refusals_expires_a_bounded_number_of_holds() {
    let mut shop = Shop::new(20_000, SettingsChange::default());
    (0..20_000).for_each(|number| _ = shop.buy(number, number, held_for(1)));
    shop.now_ms += 1;
    let purchases = [Purchase { quantity: 20_000, ..Purchase::default() }; 1024];
    shop.writer().batch(&purchases, |outcome, _| assert_eq!(outcome.status, Status::SoldOut)).unwrap();
    assert!((2048..2400).contains(&shop.changes.expired_holds), "{}", shop.changes.expired_holds);
}

#[test]
fn retention_goes_on_after_the_clock_steps_back_or_forward_and_back() {
    for (first_ms, then_ms) in [(START_MS, START_MS - DAY_MS), (START_MS + DAY_MS, START_MS)] {
        let mut shop = retaining(100);
        shop.buy(0, 0, held_for(0));
        // A pass ends on the day that is then left, and something from that day stays.
        shop.now_ms = first_ms + 100;
        shop.buy(1, 1, held_for(0));
        shop.do_all_due_work();
        shop.now_ms = then_ms;
        shop.buy(2, 2, held_for(0));
        assert_eq!((shop.sale.order_count(), shop.sale.next_due_ms(then_ms)), (2, then_ms + 100));
        shop.now_ms += 100;
        shop.do_all_due_work();
        assert!(all_orders(&shop.sale, 10).iter().map(|order| order.id).eq([order_id(1)]));
    }
}
