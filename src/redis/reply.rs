//! The one place where a reply is written to a client.

use std::ffi::c_long;

use super::context::Ctx;
use super::log::printable;
use super::module::Module;
use crate::engine::reply::{Counts, Reply};

impl Ctx {
    /// The hot paths' replies are written in line.
    #[inline(always)]
    pub fn reply(&self, reply: &Reply) {
        match reply {
            Reply::Counts(counts) => self.counts(counts),
            Reply::Integer(number) => self.integer(*number),
            Reply::Grant { token, fence } => {
                self.array(2);
                self.text(token);
                self.integer(*fence as i64);
            }
            _ => self.reply_in_full(reply),
        }
    }

    fn reply_in_full(&self, reply: &Reply) {
        match reply {
            Reply::Counts(_) | Reply::Integer(_) | Reply::Grant { .. } => self.reply(reply),
            // SAFETY: the context is live.
            Reply::Nil => _ = unsafe { api!(RedisModule_ReplyWithNull)(self.raw()) },
            // SAFETY: the context is live.
            Reply::Ok => _ = unsafe { api!(RedisModule_ReplyWithSimpleString)(self.raw(), c"OK".as_ptr()) },
            Reply::Text(text) => self.text(text),
            Reply::Array(items) => {
                self.array(items.len());
                items.iter().for_each(|item| self.reply_in_full(item));
            }
            Reply::ManyCounts(items) => {
                self.array(items.len());
                items.iter().for_each(|counts| self.counts(counts));
            }
            Reply::Map(fields) => {
                // SAFETY: the context is live, and that many pairs follow.
                unsafe { api!(RedisModule_ReplyWithMap)(self.raw(), fields.len() as c_long) };
                for (name, value) in fields {
                    self.text(name.as_bytes());
                    self.reply_in_full(value);
                }
            }
            Reply::Error(error) => {
                let line = printable(error.line());
                // SAFETY: the context is live, and the server copies the line.
                unsafe { api!(RedisModule_ReplyWithError)(self.raw(), line.as_ptr()) };
            }
        }
    }

    #[inline(always)]
    fn counts(&self, counts: &Counts) {
        let (&Counts(status, first, second), encoded) = (counts, &Module::get().encoded);
        if let Some(whole) = encoded.find_whole(counts) {
            return whole.pass_on(self);
        }
        self.array(2 + usize::from(second.is_some()));
        match encoded.find_status(status) {
            Some(status) => status.pass_on(self),
            None => self.text(status.as_bytes()),
        }
        self.integer(first);
        second.inspect(|&second| self.integer(second));
    }

    /// Starts an array, whose items must follow.
    #[inline(always)]
    fn array(&self, length: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.raw(), length as c_long) };
    }

    #[inline(always)]
    fn integer(&self, number: i64) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.raw(), number) };
    }

    #[inline(always)]
    fn text(&self, text: &[u8]) {
        // SAFETY: the context is live, and the server copies the bytes.
        unsafe { api!(RedisModule_ReplyWithStringBuffer)(self.raw(), text.as_ptr().cast(), text.len()) };
    }
}
