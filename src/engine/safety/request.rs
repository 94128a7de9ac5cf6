//! The payload that asks replicas to acknowledge.

use crate::codec::payload::{Header, Kind, Payload};
use crate::codec::wire::{Invalid, Reader, Write};
use crate::engine::host::Host;
use crate::engine::stored::APPLY;

/// A request names a key, since a replicated command without one can abort a slot migration.
const REQUEST_KEY: &[u8] = b"seckill:request";

/// Makes a replica acknowledge now, which by itself it does only once a second. It also carries what a
/// replica cannot learn from the writes.
#[derive(Default)]
pub struct Request {
    pub highest_fence: u64,
    /// Counters are replicated as plain `DECRBY`, which a replica's module never sees.
    pub(super) follows_counter_write: bool,
    /// False once an operator has recovered them.
    pub(super) has_evicted_sales: bool,
    /// Those since the last request. A replica sees only a `DEL`.
    pub(super) evictions: Vec<Eviction>,
}

/// Each has the hash of the key's name.
#[derive(Clone, Copy)]
pub(super) enum Eviction {
    Sale(u64),
    Lock { hash: u64, lease_end_ms: u64 },
}

impl Request {
    pub(super) fn send<H: Host>(&self, host: &mut H) {
        let mut payload = Payload::default();
        payload.begin(Header::of(Kind::Request));
        let out = payload.body();
        out.number(self.highest_fence);
        out.extend([self.follows_counter_write, self.has_evicted_sales].map(u8::from));
        for eviction in &self.evictions {
            let numbers = match *eviction {
                Eviction::Sale(hash) => [hash, 0],
                Eviction::Lock { hash, lease_end_ms } => [hash, lease_end_ms.max(1)],
            };
            numbers.into_iter().for_each(|number| out.number(number));
        }
        host.replicate_to_replicas(APPLY, &H::string(REQUEST_KEY), payload.bytes());
    }

    pub fn read(mut body: Reader) -> Result<Self, Invalid> {
        let (highest_fence, follows_counter_write, has_evicted_sales) =
            (body.fence()?, body.flag()?, body.flag()?);
        let mut evictions = Vec::new();
        while !body.is_empty() {
            evictions.push(match (body.number()?, body.number()?) {
                (hash, 0) => Eviction::Sale(hash),
                (hash, lease_end_ms) => Eviction::Lock { hash, lease_end_ms },
            });
        }
        Ok(Self { highest_fence, follows_counter_write, has_evicted_sales, evictions })
    }
}
