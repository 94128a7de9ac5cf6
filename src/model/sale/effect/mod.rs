//! Effects: the only way in which a sale changes.
//!
//! An effect states a result, with absolute times, so applying it needs no clock and no policy. `encode`
//! lists the effects and gives their stored form. A primary applies each one as it decides on it, with the
//! functions in `apply`. A replica, or a server that is loading, cannot trust what it reads, so it first
//! tries the effects in `validate` and `validate_units`, and refuses any that would break an invariant.
//! `snapshot` turns a whole sale back into the effects that rebuild it, which RDB files and `DUMP` contain.

mod apply;
mod encode;
mod snapshot;
mod validate;
mod validate_units;

pub use encode::SaleEffect;
