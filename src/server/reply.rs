//! Replies, written straight into the client's buffer.

use std::ffi::c_long;

use super::Ctx;
use super::context::printable;

/// An error reply, starting with its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<str>);

impl Error {
    #[cold]
    pub fn new(code: &str, cause: impl std::fmt::Display) -> Self {
        Self(format!("{code} {cause}").into())
    }

    #[cold]
    pub(super) fn from_line(line: &[u8]) -> Self {
        Self(String::from_utf8_lossy(line).into())
    }

    pub fn line(&self) -> &str {
        &self.0
    }
}

impl Ctx {
    pub fn reply_error(&self, error: &Error) {
        let line = printable(error.line());
        // SAFETY: the context is live, and the server copies the line.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw(), line.as_ptr()) };
    }

    pub fn reply_ok(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.raw(), c"OK".as_ptr()) };
    }

    pub fn reply_nil(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.raw()) };
    }

    #[inline]
    pub fn reply(&self, value: impl Reply) {
        value.write(self);
    }

    /// Starts an array, whose items must follow.
    #[inline]
    fn reply_array(&self, length: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.raw(), length as c_long) };
    }

    pub fn reply_map(&self, fields: &[(&str, &dyn Reply)]) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithMap)(self.raw(), fields.len() as c_long) };
        for (name, value) in fields {
            name.write(self);
            value.write(self);
        }
    }
}

/// A value that can be sent. `None` is nil, and tuples and vectors are arrays.
pub trait Reply {
    fn write(&self, ctx: &Ctx);
}

impl Reply for i64 {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong)(ctx.raw(), *self) };
    }
}

impl Reply for u64 {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        (*self as i64).write(ctx);
    }
}

impl Reply for usize {
    fn write(&self, ctx: &Ctx) {
        (*self as i64).write(ctx);
    }
}

impl Reply for bool {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        i64::from(*self).write(ctx);
    }
}

impl Reply for &[u8] {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        // SAFETY: the context is live, and the server copies the bytes.
        unsafe { api!(RedisModule_ReplyWithStringBuffer)(ctx.raw(), self.as_ptr().cast(), self.len()) };
    }
}

impl Reply for &str {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        self.as_bytes().write(ctx);
    }
}

impl<T: Reply> Reply for Option<T> {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        match self {
            Some(value) => value.write(ctx),
            None => ctx.reply_nil(),
        }
    }
}

impl<T: Reply> Reply for Vec<T> {
    fn write(&self, ctx: &Ctx) {
        ctx.reply_array(self.len());
        self.iter().for_each(|item| item.write(ctx));
    }
}

impl<A: Reply, B: Reply> Reply for (A, B) {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        ctx.reply_array(2);
        self.0.write(ctx);
        self.1.write(ctx);
    }
}

impl<A: Reply, B: Reply, C: Reply> Reply for (A, B, C) {
    #[inline]
    fn write(&self, ctx: &Ctx) {
        ctx.reply_array(3);
        self.0.write(ctx);
        self.1.write(ctx);
        self.2.write(ctx);
    }
}
