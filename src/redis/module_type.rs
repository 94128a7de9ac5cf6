//! The callbacks by which the server stores, copies and frees locks and sales.
//!
//! In an RDB or `DUMP`, a value is the payloads of its snapshot, each after a 1, and then a 0. A sale with
//! a stream has a 2 and its key's name before the 0, by which a copy knows that it is one. There is no
//! auxiliary data, so an RDB without such keys loads without the module.

use std::ffi::{c_int, c_void};
use std::{mem, ptr, slice};

use redis_module::raw;

use super::context::Ctx;
use super::guard::contain;
use super::log::warn;
use super::module::Module;
use super::string::bytes_of;
use crate::codec::wire::Invalid;
use crate::engine::host::Db;
use crate::engine::safety::state_file::stable_hash;
use crate::engine::stored::{APPLY, ModuleType, Stored};

/// Of the frame around the payloads, each of which names its own format.
const FRAME_VERSION: c_int = 1;

pub fn register<T: ModuleType>(ctx: &Ctx) -> Result<(), String> {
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
    // SAFETY: the server copies the name and the table.
    let handle =
        unsafe { api!(RedisModule_CreateDataType)(ctx.raw(), T::NAME.as_ptr(), FRAME_VERSION, &mut methods) };
    if handle.is_null() {
        return Err(format!("the type name {:?} is taken", T::NAME));
    }
    Module::get().host.keyspace.types[T::KIND as usize].set(handle);
    Ok(())
}

/// # Safety
/// `value` is a live box of ours, which nothing changes for as long as the result lives.
unsafe fn value_of<'a, T>(value: *const c_void) -> &'a T {
    // SAFETY: by the caller's promise.
    unsafe { &(*value.cast::<Stored<T>>()).value }
}

/// Boxes a value that is about to be put in this key.
fn arrive<T: ModuleType>(value: T, db: Db, name: &[u8]) -> *mut c_void {
    let (module, mut stored) = (Module::get(), Box::new(Stored::new(value)));
    module.enter(module.detached_ctx(), |engine, server| engine.on_arrival(server, &mut stored, db, name));
    Box::into_raw(stored).cast()
}

/// Gives `emit` each payload of a value. After a panic it makes the whole save fail, since what has
/// been written lacks some of the value.
///
/// # Safety
/// `io` is a live stream, and `value` is one of ours.
unsafe fn save<T: ModuleType>(io: *mut raw::RedisModuleIO, value: *mut c_void, mut emit: impl FnMut(&[u8])) {
    let saved = contain(|| {
        #[cfg(feature = "planted-panic")]
        crate::commands::planted_panic::while_saving();
        // SAFETY: by the caller's promise.
        unsafe { value_of::<T>(value) }.snapshot(&mut emit);
    });
    if saved.is_none() {
        // SAFETY: the stream is live. An unknown command writes nothing and marks the stream as failed,
        // whether it is an AOF or an RDB; the API has no other way to do that.
        contain(|| unsafe {
            api!(RedisModule_EmitAOF)(io, c"(seckill could not save a value)".as_ptr(), c"".as_ptr())
        });
    }
}

unsafe extern "C" fn rdb_save<T: ModuleType>(io: *mut raw::RedisModuleIO, value: *mut c_void) {
    // SAFETY: the server passes a live stream and one of our values, and copies each payload. A stream
    // that has failed takes nothing more, so a value that is cut short lacks its final 0.
    contain(|| unsafe {
        save::<T>(io, value, |payload| {
            api!(RedisModule_SaveUnsigned)(io, 1);
            api!(RedisModule_SaveStringBuffer)(io, payload.as_ptr().cast(), payload.len());
        });
        let name = api!(RedisModule_GetKeyNameFromIO)(io);
        if value_of::<T>(value).depends_on_name() && !name.is_null() {
            api!(RedisModule_SaveUnsigned)(io, 2);
            api!(RedisModule_SaveString)(io, name.cast_mut());
        }
        api!(RedisModule_SaveUnsigned)(io, 0);
    });
}

unsafe extern "C" fn aof_rewrite<T: ModuleType>(
    io: *mut raw::RedisModuleIO,
    key: *mut raw::RedisModuleString,
    value: *mut c_void,
) {
    // SAFETY: the server passes a live stream and one of our values, and the arguments match the format.
    unsafe {
        save::<T>(io, value, |payload| {
            api!(RedisModule_EmitAOF)(
                io,
                APPLY.as_ptr(),
                c"sb".as_ptr(),
                key,
                payload.as_ptr(),
                payload.len(),
            );
        });
    }
}

unsafe extern "C" fn rdb_load<T: ModuleType>(io: *mut raw::RedisModuleIO, version: c_int) -> *mut c_void {
    // SAFETY: the server passes a live stream, whose key's name may be null.
    let loaded = contain(|| unsafe {
        let name = bytes_of(api!(RedisModule_GetKeyNameFromIO)(io));
        let read = match version {
            FRAME_VERSION => read_payloads::<T>(io, name),
            _ => Err(Invalid("its format version is unknown: is it from a newer seckill?")),
        };
        let shown = name[..name.len().min(100)].escape_ascii();
        let value = read
            .map_err(|Invalid(cause)| warn(&format!("Refused the stored key \"{shown}\": {cause}")))
            .ok()?;
        Some(arrive(value, api!(RedisModule_GetDbIdFromIO)(io), name))
    });
    loaded.flatten().unwrap_or(ptr::null_mut())
}

/// # Safety
/// `io` is a live stream.
unsafe fn read_payloads<T: ModuleType>(io: *mut raw::RedisModuleIO, name: &[u8]) -> Result<T, Invalid> {
    const DAMAGED: Invalid = Invalid("it is cut short or damaged");
    let mut value: Option<T> = None;
    loop {
        // SAFETY: after a read error these give 0 and null. The buffer has that length, and is ours to free.
        unsafe {
            let is_name = match api!(RedisModule_LoadUnsigned)(io) {
                0 if api!(RedisModule_IsIOError)(io) == 0 => return value.ok_or(DAMAGED),
                1 => false,
                2 if value.is_some() => true,
                _ => return Err(DAMAGED),
            };
            let mut length = 0;
            let buffer = api!(RedisModule_LoadStringBuffer)(io, &mut length);
            if buffer.is_null() {
                return Err(DAMAGED);
            }
            let payload = slice::from_raw_parts(buffer.cast(), length);
            let grown = match value {
                None => T::load_first(payload),
                Some(mut value) if is_name => {
                    if payload != name {
                        value.become_copy();
                    }
                    Ok(value)
                }
                Some(mut value) => T::load_next(&mut value, payload).map(|()| value),
            };
            api!(RedisModule_Free)(buffer.cast());
            value = Some(grown?);
        }
    }
}

unsafe extern "C" fn digest<T: ModuleType>(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: the server passes a live digest and one of our values.
    contain(|| unsafe {
        value_of::<T>(value).fingerprint(&mut |item| {
            api!(RedisModule_DigestAddStringBuffer)(digest, item.as_ptr().cast(), item.len());
            api!(RedisModule_DigestEndSequence)(digest);
        });
    });
}

unsafe extern "C" fn mem_usage<T: ModuleType>(value: *const c_void) -> usize {
    // SAFETY: the server passes one of our values.
    contain(|| unsafe { &*value.cast::<Stored<T>>() }.memory_bytes()).unwrap_or(0)
}

unsafe extern "C" fn free_effort<T: ModuleType>(
    _: *mut raw::RedisModuleString,
    value: *const c_void,
) -> usize {
    // SAFETY: the server passes one of our values.
    contain(|| unsafe { value_of::<T>(value) }.free_effort()).unwrap_or(1)
}

unsafe extern "C" fn free<T: ModuleType>(value: *mut c_void) {
    // SAFETY: the server is done with one of our values. It may be on another thread, hence `Send`.
    contain(|| drop(unsafe { Box::from_raw(value.cast::<Stored<T>>()) }));
}

/// A value is being deleted, overwritten, renamed or moved. Flushing a database does not call this.
unsafe extern "C" fn unlink<T: ModuleType>(key: *mut raw::RedisModuleKeyOptCtx, value: *const c_void) {
    contain(|| {
        let module = Module::get();
        if module.host.keyspace.is_removing.get() {
            return;
        }
        // SAFETY: the server passes one of our values, which no open key holds, and the live key that it leaves.
        let departure = unsafe {
            let name = bytes_of(api!(RedisModule_GetKeyNameFromOptCtx)(key));
            let db = api!(RedisModule_GetDbIdFromOptCtx)(key);
            module.last_removed.set(Some((T::KIND, stable_hash(db, name))));
            (*value.cast::<Stored<T>>().cast_mut()).depart(db, name)
        };
        module.host.departures.borrow_mut().extend(departure);
        module.try_enter(module.detached_ctx(), |_, _| ());
    });
}

unsafe extern "C" fn copy<T: ModuleType>(
    keys: *mut raw::RedisModuleKeyOptCtx,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: the server passes one of our values and the live names of both keys.
    let copied = contain(|| unsafe {
        let name = bytes_of(api!(RedisModule_GetToKeyNameFromOptCtx)(keys));
        let mut copy = value_of::<T>(value).clone();
        copy.become_copy();
        arrive(copy, api!(RedisModule_GetToDbIdFromOptCtx)(keys), name)
    });
    copied.unwrap_or(ptr::null_mut())
}
