//! A small safe layer over the module API, and all of the crate's `unsafe`. It knows nothing of locks
//! or sales.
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

mod acl;
pub mod blocking;
mod call;
pub mod cluster;
mod command;
mod context;
mod entry;
mod global;
mod guard;
mod hooks;
mod info;
mod key;
mod native;
mod options;
mod reply;
mod scan;
mod string;
pub mod timer;

pub use acl::Access;
pub use call::CallMode;
pub use command::{Arg, ArgKind, Command, Entry, Handler, Keys, Mode};
pub use context::{ClientId, Ctx, Db, EventClass, warn};
pub use global::Global;
pub use guard::{contain, contained_panics};
pub use hooks::Hooks;
pub use info::Info;
pub use key::{Key, KeyKind};
pub use native::{Native, TypeSlot};
pub use reply::{Error, Reply};
pub use scan::KeyScan;
pub use string::{OwnedStr, Str};

const OK: std::ffi::c_int = redis_module::raw::REDISMODULE_OK as _;
const ERR: std::ffi::c_int = redis_module::raw::REDISMODULE_ERR as _;

/// The server's allocator, so that `used_memory` and `maxmemory` count what the module holds.
#[cfg(not(any(test, fuzzing)))]
#[global_allocator]
static ALLOCATOR: redis_module::alloc::RedisAlloc = redis_module::alloc::RedisAlloc;
