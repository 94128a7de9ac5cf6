//! Which clients are Sentinels, and whether they are in touch.
//!
//! Listing every client would stall a busy server, so only new connections are looked at, until they have a name.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::call::CallMode;
use super::context::Ctx;
use super::string::Str;
use crate::engine::host::ClientId;

/// A Sentinel names its connection with its first commands.
const NAMED_WITHIN: Duration = Duration::from_secs(3);
/// The server counts whole seconds, and a Sentinel sends `PING` about once a second.
const LONGEST_IDLE_SECONDS: u64 = 2;

#[derive(Default)]
pub struct Sentinels {
    unnamed: Vec<(ClientId, Instant)>,
    /// Their connections for commands.
    connections: BTreeSet<ClientId>,
}

fn is_sentinel(name: &[u8]) -> bool {
    name.starts_with(b"sentinel-") && name.ends_with(b"-cmd")
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
}

fn number(line: &str, name: &str) -> Option<u64> {
    field(line, name)?.parse().ok()
}

/// The lines of `CLIENT LIST` for these clients, or for all.
fn list(ctx: &mut Ctx, clients: Option<&BTreeSet<ClientId>>) -> String {
    let ids = clients.into_iter().flatten().map(|id| Str::new(id.to_string()));
    let words: Vec<_> =
        [Str::new("LIST")].into_iter().chain(clients.map(|_| Str::new("ID"))).chain(ids).collect();
    let text = ctx.call(CallMode::Local, c"CLIENT", &words.iter().collect::<Vec<_>>()).unwrap_or_default();
    String::from_utf8_lossy(&text).into_owned()
}

impl Sentinels {
    /// For a module that is loaded into a running server.
    pub fn find_connected(ctx: &mut Ctx) -> Self {
        let lines = list(ctx, None);
        let lines =
            lines.lines().filter(|line| field(line, "name").is_some_and(|name| is_sentinel(name.as_bytes())));
        Self { unnamed: Vec::new(), connections: lines.filter_map(|line| number(line, "id")).collect() }
    }

    pub fn note_connection(&mut self, client: ClientId) {
        self.unnamed.push((client, Instant::now()));
    }

    pub fn note_disconnection(&mut self, client: ClientId) {
        self.connections.remove(&client);
        // Ids rise, and a connection that is short-lived is near the end.
        if let Ok(at) = self.unnamed.binary_search_by_key(&client, |&(id, _)| id) {
            self.unnamed.remove(at);
        }
    }

    fn look_at_names(&mut self, ctx: &Ctx) {
        let now = Instant::now();
        self.unnamed.retain(|&(client, connected)| {
            let name = ctx.name_of(client);
            self.connections.extend(name.as_ref().filter(|name| is_sentinel(name.as_ref())).map(|_| client));
            name.is_none() && now - connected < NAMED_WITHIN
        });
        self.unnamed.shrink_to_fit();
    }

    pub fn in_touch(&mut self, ctx: &mut Ctx) -> u64 {
        self.look_at_names(ctx);
        let lines = self.lines(ctx);
        let heard = lines
            .lines()
            .filter(|line| number(line, "idle").is_some_and(|idle| idle <= LONGEST_IDLE_SECONDS));
        // One that has reconnected may still have its old connection.
        heard.filter_map(|line| field(line, "name")).collect::<BTreeSet<_>>().len() as u64
    }

    /// Whether the command that the server is about to run is a Sentinel's. Redis 7.0 does not say whose it
    /// is, but shows which clients have a command's arguments in memory.
    pub fn is_caller(&mut self, ctx: &mut Ctx, caller: Option<ClientId>) -> bool {
        if let Some(client) = caller {
            return ctx.name_of(client).is_some_and(|name| is_sentinel(name.as_ref()));
        }
        self.look_at_names(ctx);
        self.lines(ctx).lines().any(|line| number(line, "argv-mem").is_some_and(|bytes| bytes != 0))
    }

    fn lines(&self, ctx: &mut Ctx) -> String {
        if self.connections.is_empty() { String::new() } else { list(ctx, Some(&self.connections)) }
    }
}
