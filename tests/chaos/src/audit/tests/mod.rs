//! A sound little shop passes, and each fault that is planted in it trips just the checks that it should.

mod carts;
mod case;
mod locks;
mod names;
mod orders;
mod queue;
mod stock;
mod watched;
