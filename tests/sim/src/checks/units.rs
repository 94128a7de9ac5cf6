//! No seat or code has two live orders, and no code is shown unpaid or sold twice.

use std::collections::BTreeMap;

use crate::model::sale::{Order, Sale, State};

/// The units, as the orders list them and as the sale does.
pub fn check_stored(name: &str, sale: &Sale, orders: &[Order]) {
    let Ok((_, units)) = sale.list_units(0, u32::MAX.into()) else { return };
    let count = |state| units.iter().filter(|unit| unit.state == state).count() as u64;
    let sums = [sale.available(), sale.totals().held, sale.totals().sold, sale.lost()];
    assert_eq!(["free", "held", "sold", "lost"].map(count), sums, "the units of {name}");
    let mut owned = BTreeMap::<_, Vec<_>>::new();
    units.iter().for_each(|unit| owned.entry(unit.order).or_default().push(unit.name));
    for order in orders.iter().filter(|order| matches!(order.state, State::Held | State::Sold)) {
        let own = owned.remove(&Some(order.id)).unwrap_or_default();
        assert_eq!(own.len() as u64, order.quantity, "the units of {order:?}");
        let shown = sale.names_of(order).expect("the sale has names");
        assert!(shown.eq(own.into_iter().flatten()), "the names of {order:?}");
    }
}

/// Who has each unit, by the events alone.
#[derive(Default)]
pub struct Owners<'a> {
    by_name: BTreeMap<&'a str, &'a str>,
}

impl<'a> Owners<'a> {
    /// `state` is the order's after the event, and `names` is the event's field `units`.
    pub fn read(&mut self, are_codes: bool, order: &'a str, state: &str, names: Option<&'a str>) {
        if are_codes {
            assert!(names.is_none() || ["sold", "refunded"].contains(&state), "{order} showed a code unpaid");
        } else {
            self.by_name.retain(|_, owner| *owner != order);
        }
        for name in
            names.into_iter().flat_map(str::lines).filter(|_| are_codes || ["held", "sold"].contains(&state))
        {
            let earlier = self.by_name.insert(name, order);
            assert!(
                earlier.is_none_or(|earlier| earlier == order),
                "{name} went to {earlier:?} and to {order}"
            );
        }
    }
}
