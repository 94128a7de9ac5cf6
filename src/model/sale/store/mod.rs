//! The containers behind a sale. Each grows a small piece at a time, so that no write stalls the
//! server, and gives memory back as it empties.

mod allocation;
mod edits;
pub mod index;
pub mod log;
pub mod page;
pub mod position;
pub mod record;
pub mod slab;
pub mod waiting_list;
