//! Values of the module's own types, and the callbacks by which the server stores, copies and frees them.
//!
//! In an RDB or `DUMP`, a value is its chunks, each after a 1, and then a 0. There is no auxiliary data,
//! so an RDB without such keys loads without the module.

use std::cell::{RefCell, RefMut};
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr, slice};

use redis_module::raw;

use super::{Ctx, Db, Str, contain, warn};

pub trait Native: Sized + Send + 'static {
    /// Exactly nine characters.
    const NAME: &CStr;
    const FORMAT_VERSION: u8;
    /// An AOF rewrite emits `REBUILD_COMMAND key chunk` for each chunk.
    const REBUILD_COMMAND: &CStr;

    fn slot() -> &'static TypeSlot;
    fn save(&self, emit: &mut dyn FnMut(&[u8]));
    fn load_first(chunk: &[u8]) -> Result<Self, &'static str>;
    fn load_next(&mut self, chunk: &[u8]) -> Result<(), &'static str>;
    fn copy(&self) -> Self;
    /// Items whose order does not matter.
    fn digest(&self, emit: &mut dyn FnMut(&[u8]));
    fn heap_bytes(&self) -> usize;
    /// Above 64, `UNLINK` drops the value on another thread.
    fn free_effort(&self) -> usize;
    /// It was loaded, restored or copied, and is about to be put in this key.
    fn arrive(&mut self, db: Db, name: &[u8]);
    /// It is being deleted, overwritten, renamed or moved. Flushing a database does not call this.
    fn leave(&mut self, db: Db, name: &[u8]);
}

/// Where a type keeps the server's handle for it.
pub struct TypeSlot(AtomicPtr<raw::RedisModuleType>);

impl TypeSlot {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub(super) fn get(&self) -> *mut raw::RedisModuleType {
        self.0.load(Ordering::Relaxed)
    }
}

impl Ctx {
    pub fn register_type<T: Native>(&self) -> Result<(), String> {
        let mut methods = raw::RedisModuleTypeMethods {
            version: 4,
            rdb_load: Some(rdb_load::<T>),
            rdb_save: Some(rdb_save::<T>),
            aof_rewrite: Some(aof_rewrite::<T>),
            mem_usage: Some(mem_usage::<T>),
            digest: Some(digest::<T>),
            free: Some(free::<T>),
            free_effort: Some(free_effort::<T>),
            unlink2: Some(unlink::<T>),
            copy2: Some(copy::<T>),
            // SAFETY: zero is `None` for every other callback.
            ..unsafe { mem::zeroed() }
        };
        let version = c_int::from(T::FORMAT_VERSION);
        // SAFETY: the server copies the name and the table.
        let handle =
            unsafe { api!(RedisModule_CreateDataType)(self.raw(), T::NAME.as_ptr(), version, &mut methods) };
        T::slot().0.store(handle, Ordering::Relaxed);
        if handle.is_null() { Err(format!("the type name {:?} is taken", T::NAME)) } else { Ok(()) }
    }
}

pub(super) fn boxed<T>(value: T) -> *mut c_void {
    Box::into_raw(Box::new(RefCell::new(value))).cast()
}

/// # Safety
/// `value` came from `boxed::<T>`, and outlives the result.
unsafe fn unboxed<'a, T>(value: *const c_void) -> RefMut<'a, T> {
    // SAFETY: by the caller's promise.
    unsafe { (*value.cast::<RefCell<T>>()).borrow_mut() }
}

unsafe extern "C" fn rdb_save<T: Native>(io: *mut raw::RedisModuleIO, value: *mut c_void) {
    // SAFETY: the server passes a live stream and one of our values, and copies each chunk.
    contain(|| unsafe {
        unboxed::<T>(value).save(&mut |chunk| {
            api!(RedisModule_SaveUnsigned)(io, 1);
            api!(RedisModule_SaveStringBuffer)(io, chunk.as_ptr().cast(), chunk.len());
        });
        api!(RedisModule_SaveUnsigned)(io, 0);
    });
}

unsafe extern "C" fn rdb_load<T: Native>(io: *mut raw::RedisModuleIO, version: c_int) -> *mut c_void {
    // SAFETY: the server passes a live stream, whose key's name may be null.
    let loaded = contain(|| unsafe {
        let name = Str(api!(RedisModule_GetKeyNameFromIO)(io).cast_mut());
        let name = if name.0.is_null() { &[] } else { name.as_ref() };
        let read = if version == c_int::from(T::FORMAT_VERSION) {
            read_chunks::<T>(io)
        } else {
            Err("its format version is unknown: is it from a newer seckill?")
        };
        let shown = name[..name.len().min(100)].escape_ascii();
        let mut value =
            read.map_err(|cause| warn(&format!("Refused the stored key \"{shown}\": {cause}"))).ok()?;
        value.arrive(api!(RedisModule_GetDbIdFromIO)(io), name);
        Some(boxed(value))
    });
    loaded.flatten().unwrap_or(ptr::null_mut())
}

/// # Safety
/// `io` is a live stream.
unsafe fn read_chunks<T: Native>(io: *mut raw::RedisModuleIO) -> Result<T, &'static str> {
    const DAMAGED: &str = "it is cut short or damaged";
    let mut value = None;
    loop {
        // SAFETY: after a read error these give 0 and null. The buffer has that length, and is ours to free.
        unsafe {
            match api!(RedisModule_LoadUnsigned)(io) {
                0 if api!(RedisModule_IsIOError)(io) == 0 => return value.ok_or(DAMAGED),
                1 => {}
                _ => return Err(DAMAGED),
            }
            let mut length = 0;
            let buffer = api!(RedisModule_LoadStringBuffer)(io, &mut length);
            if buffer.is_null() {
                return Err(DAMAGED);
            }
            let chunk = slice::from_raw_parts(buffer.cast(), length);
            let grown = match value {
                None => T::load_first(chunk),
                Some(mut value) => T::load_next(&mut value, chunk).map(|()| value),
            };
            api!(RedisModule_Free)(buffer.cast());
            value = Some(grown?);
        }
    }
}

unsafe extern "C" fn aof_rewrite<T: Native>(
    io: *mut raw::RedisModuleIO,
    key: *mut raw::RedisModuleString,
    value: *mut c_void,
) {
    // SAFETY: the server passes a live stream and one of our values, and the arguments match the format.
    contain(|| unsafe {
        unboxed::<T>(value).save(&mut |chunk| {
            api!(RedisModule_EmitAOF)(
                io,
                T::REBUILD_COMMAND.as_ptr(),
                c"sb".as_ptr(),
                key,
                chunk.as_ptr(),
                chunk.len(),
            );
        });
    });
}

unsafe extern "C" fn digest<T: Native>(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: the server passes a live digest and one of our values.
    contain(|| unsafe {
        unboxed::<T>(value).digest(&mut |item| {
            api!(RedisModule_DigestAddStringBuffer)(digest, item.as_ptr().cast(), item.len());
            api!(RedisModule_DigestEndSequence)(digest);
        });
    });
}

unsafe extern "C" fn mem_usage<T: Native>(value: *const c_void) -> usize {
    // SAFETY: the server passes one of our values.
    size_of::<RefCell<T>>() + contain(|| unsafe { unboxed::<T>(value) }.heap_bytes()).unwrap_or(0)
}

unsafe extern "C" fn free_effort<T: Native>(
    _key: *mut raw::RedisModuleString,
    value: *const c_void,
) -> usize {
    // SAFETY: the server passes one of our values.
    contain(|| unsafe { unboxed::<T>(value) }.free_effort()).unwrap_or(1)
}

unsafe extern "C" fn free<T: Native>(value: *mut c_void) {
    // SAFETY: the server is done with one of our values. It may be on another thread, hence `Send`.
    contain(|| drop(unsafe { Box::from_raw(value.cast::<RefCell<T>>()) }));
}

unsafe extern "C" fn unlink<T: Native>(key: *mut raw::RedisModuleKeyOptCtx, value: *const c_void) {
    // SAFETY: the server passes one of our values and the live key that it leaves.
    contain(|| unsafe {
        let name = Str(api!(RedisModule_GetKeyNameFromOptCtx)(key).cast_mut());
        unboxed::<T>(value).leave(api!(RedisModule_GetDbIdFromOptCtx)(key), name.as_ref());
    });
}

unsafe extern "C" fn copy<T: Native>(
    keys: *mut raw::RedisModuleKeyOptCtx,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: the server passes one of our values and the live names of both keys.
    let copied = contain(|| unsafe {
        let name = Str(api!(RedisModule_GetToKeyNameFromOptCtx)(keys).cast_mut());
        let mut copy = unboxed::<T>(value).copy();
        copy.arrive(api!(RedisModule_GetToDbIdFromOptCtx)(keys), name.as_ref());
        boxed(copy)
    });
    copied.unwrap_or(ptr::null_mut())
}
