//! The payload that tells replicas and the AOF what one command did to one key.

use std::ffi::CStr;
use std::mem;

use crate::model::payload::{Header, Kind};
use crate::server::{Ctx, Global, Str};

pub const APPLY: &CStr = c"seckill.apply";

/// Reused, so that a write allocates nothing for its payload.
static SPARE_BUFFER: Global<Vec<u8>> = Global::new(Vec::new());
const MAX_SPARE_BYTES: usize = 16 * 1024;

pub struct Journal(pub Vec<u8>);

impl Journal {
    #[inline]
    pub fn begin(header: Header) -> Self {
        let mut payload = SPARE_BUFFER.with(mem::take);
        header.write(&mut payload);
        Self(payload)
    }

    #[inline]
    pub fn replicate(mut self, ctx: &Ctx, name: &Str) {
        ctx.replicate_with(APPLY, name, &self.0);
        if self.0.capacity() <= MAX_SPARE_BYTES {
            self.0.clear();
            SPARE_BUFFER.with(|spare| *spare = self.0);
        }
    }
}

/// For a success that changed nothing. A `WAIT` after it then covers the write that it repeats, which
/// may have come over another connection.
pub fn replicate_nothing(ctx: &Ctx, name: &Str) {
    Journal::begin(Header::of(Kind::Nothing)).replicate(ctx, name);
}
