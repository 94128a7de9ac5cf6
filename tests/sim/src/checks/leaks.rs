//! Once every client and every key is gone, the engine keeps nothing.

use crate::engine::host::Db;
use crate::server::Server;
use crate::world::World;

/// The longest that the engine may take to clear up.
const CLEARING_MS: u64 = 5000;

fn leftovers(server: &Server) -> Vec<(&'static str, usize)> {
    let counted =
        ["replies_awaiting_replicas", "event_backlog"].map(|name| (name, server.info(name) as usize));
    server.engine.table_sizes().into_iter().chain(counted).filter(|&(_, size)| size != 0).collect()
}

pub fn check(world: &mut World) {
    world.disconnect_all();
    for db in 0..world.primary.host.databases.len() {
        while let Some(name) = world.primary.host.databases[db].keys().next() {
            let line = format!("DEL {}", name.escape_ascii());
            world.call_in(db as Db, &line);
        }
    }
    let end_ms = world.now_ms() + CLEARING_MS;
    loop {
        let left = (leftovers(&world.primary), world.replica.iter().flat_map(leftovers).collect::<Vec<_>>());
        if left.0.is_empty() && left.1.is_empty() {
            return;
        }
        assert!(world.now_ms() < end_ms, "the primary and the replica have leaked {left:?}");
        world.run_for(100);
    }
}
