//! The engine's `Host` on a real server, and all of the crate's `unsafe`.
//!
//! It calls the raw bindings of `redis-module`, whose wrappers allocate for every command, and panic on
//! text that users can send. Two facts stand behind every `unsafe` block here: the API's function
//! pointers are set once, before anything else runs; and the server calls the module only while it holds
//! its global lock, except to free a value.

#![allow(unsafe_code)]

/// A function of the API that every supported server has.
macro_rules! api {
    ($name:ident) => {
        redis_module::raw::$name.expect(stringify!($name))
    };
}

// Safe forms of the API.
mod acl;
mod blocking;
mod call;
mod categories;
mod cluster;
mod context;
mod encoded;
mod filter;
mod guard;
mod key;
mod log;
mod options;
mod reply;
mod sentinels;
mod server_settings;
mod state_file;
mod string;
mod timer;

// The host that they add up to.
mod host;
mod requirements;

// What the server calls.
mod config;
mod entry;
mod events;
mod module;
mod module_type;
mod persistence;
mod registration;

/// The server's allocator, so that `used_memory` and `maxmemory` count what the module holds.
#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: redis_module::alloc::RedisAlloc = redis_module::alloc::RedisAlloc;
