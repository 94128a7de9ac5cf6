//! The list of commands.

use super::definition::Command;
use super::{apply, buying, importing, locks, reading, safety, settling, setup, units};

/// Something to do with each command, such as registering it.
pub trait Visitor {
    fn visit<C: Command>(&mut self);
}

pub fn visit_all(visitor: &mut impl Visitor) {
    visitor.visit::<locks::Lock>();
    visitor.visit::<locks::Unlock>();
    visitor.visit::<locks::Renew>();
    visitor.visit::<locks::LockMany>();
    visitor.visit::<locks::UnlockMany>();
    visitor.visit::<locks::RenewMany>();

    visitor.visit::<buying::Decr>();
    visitor.visit::<buying::DecrMany>();
    visitor.visit::<buying::Batch>();

    visitor.visit::<setup::Create>();
    visitor.visit::<setup::Alter>();
    visitor.visit::<setup::Restock>();
    visitor.visit::<setup::SetStock>();
    visitor.visit::<units::AddUnits>();
    visitor.visit::<importing::Import>();

    visitor.visit::<settling::Confirm>();
    visitor.visit::<settling::Cancel>();
    visitor.visit::<settling::Refund>();
    visitor.visit::<settling::Extend>();
    visitor.visit::<settling::Amend>();
    visitor.visit::<settling::ConfirmMany>();
    visitor.visit::<settling::CancelMany>();
    visitor.visit::<settling::RefundMany>();
    visitor.visit::<settling::ExtendMany>();
    visitor.visit::<settling::AmendMany>();

    visitor.visit::<reading::Info>();
    visitor.visit::<reading::Stock>();
    visitor.visit::<reading::GetOrder>();
    visitor.visit::<reading::Buyer>();
    visitor.visit::<reading::Scan>();
    visitor.visit::<units::ListUnits>();
    visitor.visit::<units::SeatMap>();

    visitor.visit::<safety::Sync>();
    visitor.visit::<safety::Recover>();

    visitor.visit::<apply::Apply>();
    #[cfg(feature = "planted-panic")]
    visitor.visit::<super::planted_panic::Panic>();
}
