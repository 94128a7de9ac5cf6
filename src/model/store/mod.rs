//! The containers behind a sale. Each grows a small piece at a time, so that no write stalls the
//! server, and gives memory back as it empties.

mod index;
mod log;
mod record;
mod slab;

pub use index::{Hashed, Index};
pub use log::{Log, Position};
pub use record::{Link, NewRecord};
pub use slab::Slab;
