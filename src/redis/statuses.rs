//! The two statuses that nearly every buyer gets, encoded once.
//!
//! The server writes a string in three pieces, but a reply that it has encoded before in one.

use super::call::CallReply;
use super::context::Ctx;

pub struct EncodedStatuses {
    ok: Option<&'static CallReply>,
    sold_out: Option<&'static CallReply>,
}

impl EncodedStatuses {
    pub fn new(ctx: &mut Ctx) -> Self {
        Self { ok: ctx.echo("OK"), sold_out: ctx.echo("SOLDOUT") }
    }

    #[inline(always)]
    pub fn find(&self, status: &str) -> Option<&CallReply> {
        match status {
            "OK" => self.ok,
            "SOLDOUT" => self.sold_out,
            _ => None,
        }
    }
}
