//! An open key.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::{ptr, slice};

use redis_module::raw;
use smallvec::SmallVec;

use super::context::{Ctx, OK};
use super::options::Options;
use super::string::Str;
use crate::engine::host::{EntryId, EventClass, Key, KeyKind};
use crate::engine::stored::{APPLY, ModuleType, Stored};

pub const READ: c_int = raw::REDISMODULE_READ as c_int;
/// Unlike reading alone, this is silent about a missing key.
pub const READ_WRITE: c_int = READ | raw::REDISMODULE_WRITE as c_int;
/// Reading that expires nothing. Redis 7.0 ignores the flag, but there only a key's owner expires it on a read.
pub const PEEK: c_int = READ | raw::REDISMODULE_OPEN_KEY_NOEFFECTS as c_int;

/// The most fields and values that a stream entry has.
const MAX_ENTRY_WORDS: usize = 30;

/// What all keys have in common.
pub struct Keyspace {
    pub options: Options,
    /// The server's handle for each `TypeKind`.
    pub types: [Cell<*mut raw::RedisModuleType>; 2],
    /// The engine itself is removing a value, so it needs no news of that.
    pub is_removing: Cell<bool>,
    /// At the last look there was no AOF and no replication stream.
    pub is_unheard: Cell<bool>,
    /// The name of `APPLY`.
    pub apply: Str,
}

/// Keyspace events that wait for keys to close, each with its key's name. A subscriber may be another
/// module, which could free any value.
pub type Announcements = SmallVec<[(c_int, &'static CStr, *mut raw::RedisModuleString); 4]>;

pub struct OpenKey {
    /// Null for a missing key that was opened for reading, which the API treats as empty.
    raw: *mut raw::RedisModuleKey,
    name: *mut raw::RedisModuleString,
    ctx: Ctx,
    keyspace: &'static Keyspace,
    announcements: *mut Announcements,
    /// Null unless the key holds a value of some module's.
    module_type: *mut raw::RedisModuleType,
    value: *mut c_void,
    is_modified: bool,
}

impl OpenKey {
    /// # Safety
    /// `raw` is null or an open key called `name`. It, the name, the context and `announcements` stay live
    /// until the result is dropped or forgotten. Until then nothing else reaches `announcements` but other
    /// keys, and nothing makes the server free the key's value, such as opening it again or running a command.
    #[inline(always)]
    pub unsafe fn new(
        ctx: Ctx,
        keyspace: &'static Keyspace,
        (raw, name): (*mut raw::RedisModuleKey, *mut raw::RedisModuleString),
        announcements: *mut Announcements,
    ) -> Self {
        // SAFETY: by the caller's promise.
        let (module_type, value) = unsafe {
            let module_type = api!(RedisModule_ModuleTypeGetType)(raw);
            (
                module_type,
                if module_type.is_null() {
                    ptr::null_mut()
                } else {
                    api!(RedisModule_ModuleTypeGetValue)(raw)
                },
            )
        };
        Self { raw, name, ctx, keyspace, announcements, module_type, value, is_modified: false }
    }

    #[inline]
    fn stored<T: ModuleType>(&self) -> *mut Stored<T> {
        let is_ours = self.module_type == self.keyspace.types[T::KIND as usize].get();
        if is_ours { self.value.cast() } else { ptr::null_mut() }
    }

    #[inline]
    fn remove_quietly(&mut self, remove: impl FnOnce(*mut raw::RedisModuleKey)) {
        self.keyspace.is_removing.set(true);
        remove(self.raw);
        self.keyspace.is_removing.set(false);
    }
}

impl Key for OpenKey {
    type Str = Str;

    #[inline]
    fn kind(&self) -> KeyKind {
        // SAFETY: the handle is open or null.
        match unsafe { api!(RedisModule_KeyType)(self.raw) } as isize {
            raw::REDISMODULE_KEYTYPE_EMPTY => KeyKind::Missing,
            raw::REDISMODULE_KEYTYPE_STRING => KeyKind::String,
            raw::REDISMODULE_KEYTYPE_STREAM => KeyKind::Stream,
            _ => KeyKind::Other,
        }
    }

    #[inline]
    fn value<T: ModuleType>(&self) -> Option<&Stored<T>> {
        // SAFETY: a value of this type is a box of ours. Changing or deleting it takes `&mut self`.
        unsafe { self.stored::<T>().as_ref() }
    }

    #[inline]
    fn value_mut<T: ModuleType>(&mut self) -> Option<&mut Stored<T>> {
        // SAFETY: as for `value`, and no other handle is open on this key.
        unsafe { self.stored::<T>().as_mut() }
    }

    #[inline]
    fn set_value<T: ModuleType>(&mut self, value: Stored<T>) {
        let (module_type, value) =
            (self.keyspace.types[T::KIND as usize].get(), Box::into_raw(value.into()).cast());
        // SAFETY: the server owns the box from here, and frees it through the type's callback.
        let set = |key| _ = unsafe { api!(RedisModule_ModuleTypeSetValue)(key, module_type, value) };
        self.remove_quietly(set);
        (self.module_type, self.value) = (module_type, value);
    }

    #[inline]
    fn delete(&mut self) {
        // SAFETY: the handle is open, and nothing borrows its value. A large one is freed on another thread.
        self.remove_quietly(|key| _ = unsafe { api!(RedisModule_UnlinkKey)(key) });
        (self.module_type, self.value) = (ptr::null_mut(), ptr::null_mut());
    }

    #[inline]
    fn string(&self) -> Option<&[u8]> {
        let mut length = 0;
        // SAFETY: the bytes stay put until the key is changed, which takes `&mut self`.
        (self.kind() == KeyKind::String).then(|| unsafe {
            slice::from_raw_parts(api!(RedisModule_StringDMA)(self.raw, &mut length, READ).cast(), length)
        })
    }

    #[inline]
    fn overwrite_string(&mut self, bytes: &[u8]) {
        let (mut length, write) = (0, raw::REDISMODULE_WRITE as c_int);
        // SAFETY: asking for write access unshares the buffer, and the copy is of its checked length.
        unsafe {
            let mut buffer = api!(RedisModule_StringDMA)(self.raw, &mut length, write);
            if length != bytes.len() && api!(RedisModule_StringTruncate)(self.raw, bytes.len()) == OK {
                buffer = api!(RedisModule_StringDMA)(self.raw, &mut length, write);
            }
            assert!(!buffer.is_null() && length == bytes.len(), "the key is not a writable string");
            ptr::copy_nonoverlapping(bytes.as_ptr(), buffer.cast(), length);
        }
    }

    fn expires_ms(&self) -> Option<u64> {
        // SAFETY: the key exists; Redis 8.8 crashes on one that does not.
        let expiry =
            (self.kind() != KeyKind::Missing).then(|| unsafe { api!(RedisModule_GetAbsExpire)(self.raw) });
        u64::try_from(expiry?).ok()
    }

    #[inline]
    fn set_expires_ms(&mut self, expires_ms: u64) {
        // SAFETY: the handle is open, and the server refuses if the key is missing.
        unsafe { api!(RedisModule_SetAbsExpire)(self.raw, expires_ms as i64) };
    }

    #[inline]
    fn append_entry(&mut self, id: Option<EntryId>, entry: &[&Str]) -> Option<EntryId> {
        let mut words = [self.name; MAX_ENTRY_WORDS];
        words[..entry.len()].iter_mut().zip(entry).for_each(|(slot, word)| *slot = word.raw());
        let flags = if id.is_some() { 0 } else { raw::REDISMODULE_STREAM_ADD_AUTOID as c_int };
        let EntryId { ms, sequence: seq } = id.unwrap_or_default();
        let (mut id, pairs) = (raw::RedisModuleStreamID { ms, seq }, (entry.len() / 2) as i64);
        // SAFETY: the array holds that many pairs of live strings, which the server copies.
        let is_added =
            unsafe { api!(RedisModule_StreamAdd)(self.raw, flags, &mut id, words.as_mut_ptr(), pairs) } == OK;
        is_added.then_some(EntryId { ms: id.ms, sequence: id.seq })
    }

    #[inline]
    fn replicate(&self, command: &CStr, argument: Option<&[u8]>) {
        let (format, bytes) = argument.map_or((c"s", &[][..]), |bytes| (c"sb", bytes));
        // SAFETY: the arguments match either format, and the server copies the bytes.
        unsafe {
            let replicate = api!(RedisModule_Replicate);
            replicate(
                self.ctx.raw(),
                command.as_ptr(),
                format.as_ptr(),
                self.name,
                bytes.as_ptr(),
                bytes.len(),
            );
        }
    }

    /// The server counts a write only if it is replicated, even to nobody, and that takes a fifth of a
    /// purchase's time. So while nobody seems to listen, the payload rides in the client's own arguments.
    /// `APPLY` ignores those that are left over, so a replica that has just come gets the write too.
    #[inline]
    fn replicate_payload(&self, payload: &[u8]) {
        match self.arguments() {
            [key, third_word, ..] if self.keyspace.is_unheard.get() && key.raw() == self.name => third_word
                .stand_in(&Str::new(payload), || self.replicate_arguments(Some(&self.keyspace.apply))),
            _ => self.replicate(APPLY, Some(payload)),
        }
    }

    #[inline]
    fn arguments(&self) -> &[Str] {
        self.ctx.words().get(1..).unwrap_or_default()
    }

    /// Another name is swapped into the client's own array of arguments. That skips the server's look-up
    /// of the name and its copying, which cost as much as a whole `DECRBY`. It relies on the module being
    /// shown that array and no copy; if a server stopped, the command would go out as it was sent.
    #[inline]
    fn replicate_arguments(&self, name: Option<&Str>) {
        let own_name = self.ctx.words().first().expect("a command is running");
        // SAFETY: the context is live. The server takes its own reference to each string in the array.
        let replicate = || _ = unsafe { api!(RedisModule_ReplicateVerbatim)(self.ctx.raw()) };
        own_name.stand_in(name.unwrap_or(own_name), replicate);
    }

    #[inline(always)]
    fn announce(&mut self, class: EventClass, event: &'static CStr) {
        let class = match class {
            EventClass::Generic => raw::REDISMODULE_NOTIFY_GENERIC,
            EventClass::String => raw::REDISMODULE_NOTIFY_STRING,
            EventClass::Stream => raw::REDISMODULE_NOTIFY_STREAM,
            EventClass::Module => raw::REDISMODULE_NOTIFY_MODULE,
        };
        self.is_modified = true;
        // SAFETY: the list outlives the key, and no reference to it is kept.
        unsafe { (*self.announcements).push((class, event, self.name)) };
    }
}

impl Drop for OpenKey {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the handle is open or null, and is not used again.
        let close = || unsafe { api!(RedisModule_CloseKey)(self.raw) };
        if self.is_modified { self.keyspace.options.with_implicit_signal(&self.ctx, close) } else { close() }
    }
}
