//! An open key. Changing it tells nobody: the caller replicates, signals and notifies.

use std::cell::{Cell, RefCell, RefMut};
use std::ffi::c_int;
use std::{ptr, slice};

use redis_module::raw;

use super::string::as_array;
use super::{Ctx, Native, OK, OwnedStr, Str, options};

const READ: c_int = raw::REDISMODULE_READ as c_int;
const WRITE: c_int = raw::REDISMODULE_WRITE as c_int;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyKind {
    Missing,
    String,
    Stream,
    Other,
}

/// Do not change a key through one handle while another to it is open.
pub struct Key<'a> {
    /// Null for a missing key that was opened for reading, which the API treats as empty.
    raw: *mut raw::RedisModuleKey,
    ctx: &'a Ctx,
    is_modified: Cell<bool>,
}

impl Ctx {
    pub fn open_for_reading<'a>(&'a self, name: &Str) -> Key<'a> {
        self.open(name, READ)
    }

    /// Unlike reading, this is silent about a missing key.
    #[inline]
    pub fn open_for_writing<'a>(&'a self, name: &Str) -> Key<'a> {
        self.open(name, READ | WRITE)
    }

    #[inline]
    fn open<'a>(&'a self, name: &Str, mode: c_int) -> Key<'a> {
        // SAFETY: the handle takes its own reference to the name, and cannot outlive the context.
        unsafe { Key::new(self, api!(RedisModule_OpenKey)(self.raw(), name.0, mode)) }
    }
}

impl<'a> Key<'a> {
    /// # Safety
    /// `raw` is null or an open key, which stays open until the result is dropped or forgotten.
    pub(super) unsafe fn new(ctx: &'a Ctx, raw: *mut raw::RedisModuleKey) -> Self {
        Self { raw, ctx, is_modified: Cell::new(false) }
    }

    /// Breaks `WATCH`es on the key and invalidates clients' caches of it, once it is closed. The key must
    /// be open for writing.
    #[inline]
    pub fn signal_modified(&self) {
        self.is_modified.set(true);
    }

    #[inline]
    pub fn kind(&self) -> KeyKind {
        // SAFETY: the handle is open or null.
        match unsafe { api!(RedisModule_KeyType)(self.raw) } as isize {
            raw::REDISMODULE_KEYTYPE_EMPTY => KeyKind::Missing,
            raw::REDISMODULE_KEYTYPE_STRING => KeyKind::String,
            raw::REDISMODULE_KEYTYPE_STREAM => KeyKind::Stream,
            _ => KeyKind::Other,
        }
    }

    #[inline]
    pub fn value<T: Native>(&self) -> Option<RefMut<'_, T>> {
        // SAFETY: a value of this type is the box that `Native` made. Deleting it takes `&mut self`.
        unsafe {
            let is_ours = api!(RedisModule_ModuleTypeGetType)(self.raw) == T::slot().get();
            is_ours
                .then(|| (*api!(RedisModule_ModuleTypeGetValue)(self.raw).cast::<RefCell<T>>()).borrow_mut())
        }
    }

    /// Replaces whatever the key held, and its expiry. The key must be open for writing.
    pub fn set_value<T: Native>(&mut self, value: T) {
        // SAFETY: the server owns the box from here, and frees it through the type's callback.
        unsafe {
            api!(RedisModule_ModuleTypeSetValue)(self.raw, T::slot().get(), super::native::boxed(value))
        };
    }

    #[inline]
    pub fn string(&self) -> Option<&[u8]> {
        let mut length = 0;
        // SAFETY: the bytes stay put until the key is changed, which takes `&mut self`.
        (self.kind() == KeyKind::String).then(|| unsafe {
            slice::from_raw_parts(api!(RedisModule_StringDMA)(self.raw, &mut length, READ).cast(), length)
        })
    }

    /// Overwrites a string in place, so its expiry stays. The key must be open for writing.
    #[inline]
    pub fn overwrite_string(&mut self, bytes: &[u8]) {
        let mut length = 0;
        // SAFETY: asking for write access unshares the buffer, and the copy is of its checked length.
        unsafe {
            let mut buffer = api!(RedisModule_StringDMA)(self.raw, &mut length, WRITE);
            if length != bytes.len() && api!(RedisModule_StringTruncate)(self.raw, bytes.len()) == OK {
                buffer = api!(RedisModule_StringDMA)(self.raw, &mut length, WRITE);
            }
            assert!(!buffer.is_null() && length == bytes.len(), "the key is not a writable string");
            ptr::copy_nonoverlapping(bytes.as_ptr(), buffer.cast(), length);
        }
    }

    /// The key is gone once the clock has passed this.
    pub fn expires_ms(&self) -> Option<u64> {
        // SAFETY: the key exists; Redis 8.8 crashes on one that does not.
        let expiry =
            (self.kind() != KeyKind::Missing).then(|| unsafe { api!(RedisModule_GetAbsExpire)(self.raw) });
        u64::try_from(expiry?).ok()
    }

    /// The key must be open for writing.
    pub fn set_expires_ms(&mut self, expires_ms: u64) {
        // SAFETY: the handle is open, and the server refuses if the key is missing.
        unsafe { api!(RedisModule_SetAbsExpire)(self.raw, expires_ms as i64) };
    }

    /// The key must be open for writing.
    pub fn delete(&mut self) {
        // SAFETY: the handle is open, and nothing borrows its value.
        unsafe { api!(RedisModule_DeleteKey)(self.raw) };
    }

    /// Appends alternating fields and values, and gives the entry's id. `None` if the ids are used up.
    pub fn add_to_stream(&mut self, entry: &[&Str]) -> Option<OwnedStr> {
        let (mut array, mut id) = (as_array(entry), raw::RedisModuleStreamID { ms: 0, seq: 0 });
        let (flags, pairs) = (raw::REDISMODULE_STREAM_ADD_AUTOID as c_int, (array.len() / 2) as i64);
        // SAFETY: the array holds that many pairs of live strings, which the server copies.
        let status =
            unsafe { api!(RedisModule_StreamAdd)(self.raw, flags, &mut id, array.as_mut_ptr(), pairs) };
        // The API's own function for this goes through printf.
        (status == OK).then(|| {
            let (mut text, mut digits) = ([b'-'; 41], itoa::Buffer::new());
            let time = digits.format(id.ms);
            let dash = time.len();
            text[..dash].copy_from_slice(time.as_bytes());
            let sequence = digits.format(id.seq);
            text[dash + 1..][..sequence.len()].copy_from_slice(sequence.as_bytes());
            OwnedStr::new(&text[..dash + 1 + sequence.len()])
        })
    }
}

impl Drop for Key<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the handle is open or null, and is not used again.
        let close = || unsafe { api!(RedisModule_CloseKey)(self.raw) };
        if self.is_modified.get() { options::with_implicit_signal(self.ctx, close) } else { close() }
    }
}
