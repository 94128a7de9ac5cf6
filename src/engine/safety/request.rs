//! The payload that asks replicas to acknowledge.

use crate::codec::payload::{Header, Kind, Payload};
use crate::codec::wire::{Invalid, Reader, Write, ensure};
use crate::engine::host::Host;
use crate::engine::stored::APPLY;

/// A request names a key, since a replicated command without one can abort a slot migration.
const REQUEST_KEY: &[u8] = b"seckill:request";

/// Makes a replica acknowledge now, which by itself it does only once a second. It also carries what a
/// replica cannot learn from the writes.
pub struct Request {
    pub highest_fence: u64,
    /// Counters are replicated as plain `DECRBY`, which a replica's module never sees.
    pub follows_counter_write: bool,
}

impl Request {
    pub(super) fn send<H: Host>(&self, host: &mut H) {
        let mut payload = Payload::default();
        payload.begin(Header::of(Kind::Request));
        payload.body().number(self.highest_fence);
        payload.body().push(self.follows_counter_write.into());
        host.replicate_to_replicas(APPLY, &H::string(REQUEST_KEY), payload.bytes());
    }

    pub fn read(mut body: Reader) -> Result<Self, Invalid> {
        let request = Self { highest_fence: body.number()?, follows_counter_write: body.flag()? };
        ensure(body.is_empty(), "it is longer than its kind").map(|()| request)
    }
}
