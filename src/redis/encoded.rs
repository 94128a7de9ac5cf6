//! What nearly every buyer gets, encoded once: the whole reply of a sale that has nothing left, and `OK`.
//!
//! The server writes a reply piece by piece, but one that it has encoded before in one go. It encodes only
//! what a command answers, so while the module loads, `SYNC` is made to answer with each of these.

use std::cell::Cell;

use super::call::CallReply;
use super::context::Ctx;
use crate::engine::reply::{Counts, Reply};

#[derive(Default)]
pub struct EncodedReplies {
    request: Cell<Option<Reply>>,
    ok: Cell<Option<&'static CallReply>>,
    sold_out: Cell<Option<&'static CallReply>>,
}

impl EncodedReplies {
    pub fn prepare(&self, ctx: &mut Ctx) {
        let sold_out = Reply::Counts(Counts("SOLDOUT", 0, Some(0)));
        for (slot, reply) in [(&self.ok, "OK".into()), (&self.sold_out, sold_out)] {
            self.request.set(Some(reply));
            slot.set(ctx.call_for_good(c"seckill.sync").filter(|_| self.take_request().is_none()));
        }
        self.request.set(None);
    }

    /// What `SYNC` has to answer in place of its own reply.
    pub fn take_request(&self) -> Option<Reply> {
        self.request.take()
    }

    #[inline(always)]
    pub fn find_whole(&self, counts: &Counts) -> Option<&CallReply> {
        self.sold_out.get().filter(|_| matches!(counts, Counts("SOLDOUT", 0, Some(0))))
    }

    #[inline(always)]
    pub fn find_status(&self, status: &str) -> Option<&CallReply> {
        self.ok.get().filter(|_| status == "OK")
    }
}
