//! The clients of the mixed scenario. Each has one connection, and one command under way at most.

mod locker;
mod shopper;

pub use locker::Locker;
pub use shopper::Shopper;

use crate::checks::locks::LockChecks;
use crate::checks::sales::SaleChecks;
use crate::engine::reply::Reply;
use crate::world::World;

#[derive(Default)]
pub struct Checks {
    pub locks: LockChecks,
    pub sales: SaleChecks,
    /// Numbers every request, token and order.
    pub last_number: u64,
}

impl Checks {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}

pub enum Action {
    /// With the longest that its reply may take, besides waiting for replicas.
    Send(String, Option<u64>),
    /// Runs a command on a second connection, and closes that.
    SendAside(String),
    Sleep(u64),
    Reconnect,
}

pub trait Client {
    /// With `is_closing_time`, it finishes what it is doing and starts nothing new.
    fn act(&mut self, world: &mut World, checks: &mut Checks, is_closing_time: bool) -> Action;
    fn hear(&mut self, world: &World, checks: &mut Checks, reply: &Reply);
    /// The connection has closed. If the server lives on, it has seen that.
    fn lose_connection(&mut self, world: &World, checks: &mut Checks, server_lives: bool);
}
