//! Which connections may have sent writes that a demotion has undone.

use std::collections::BTreeSet;

use crate::engine::host::ClientId;

/// The connections that have opened, or sent `SYNC`, since the last demotion. `None` until there is one.
#[derive(Default)]
pub struct Demotions(Option<BTreeSet<ClientId>>);

impl Demotions {
    pub fn note_demotion(&mut self) {
        self.0 = Some(BTreeSet::new());
    }

    /// Starts the connection afresh. True if the server was demoted since its last start.
    pub fn restart(&mut self, client: ClientId) -> bool {
        self.0.as_mut().is_some_and(|unaffected| unaffected.insert(client))
    }

    pub fn forget(&mut self, client: ClientId) {
        self.0.iter_mut().for_each(|unaffected| _ = unaffected.remove(&client));
    }
}
