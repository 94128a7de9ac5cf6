//! What the server calls to load the module.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::io::ErrorKind;
use std::ptr;
use std::time::Instant;

use redis_module::raw;

use super::blocking::Blocked;
use super::context::{Ctx, ERR, OK};
use super::filter::Filter;
use super::host::{HostState, SystemClock};
use super::key::Keyspace;
use super::log::warn;
use super::module::Module;
use super::options::Options;
use super::sentinels::Sentinels;
use super::server_settings::ServerSettings;
use super::state_file::MappedFile;
use super::string::Str;
use super::timer::Timer;
use super::{config, events, guard, module_type, persistence, registration, requirements};
use crate::engine::Engine;
use crate::engine::stored::APPLY;
use crate::model::lock::Lock;
use crate::model::sale::Sale;

const NAME: &CStr = c"seckill";

/// As `MODULE LIST` shows it: 10203 is 1.2.3.
const VERSION: i32 = version_part(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
    + version_part(env!("CARGO_PKG_VERSION_MINOR")) * 100
    + version_part(env!("CARGO_PKG_VERSION_PATCH"));

const fn version_part(digits: &str) -> i32 {
    match i32::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version is numbers"),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn RedisModule_OnLoad(
    ctx: *mut raw::RedisModuleCtx,
    _: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    let api_version = raw::REDISMODULE_APIVER_1 as c_int;
    // SAFETY: this sets the API's pointers from the server's context. Nothing allocates before it.
    if unsafe { raw::Export_RedisModule_Init(ctx, NAME.as_ptr(), VERSION, api_version) } != OK {
        return ERR;
    }
    guard::log_panics();
    // SAFETY: the context is the server's, for the length of this call.
    match guard::contain(|| load(unsafe { Ctx::new(ctx) }, argc)) {
        Some(Ok(())) => OK,
        Some(Err(cause)) => {
            warn(&format!("Cannot load: {cause}"));
            ERR
        }
        None => ERR,
    }
}

/// What a user can get wrong comes first, since a failed load leaves types and subscriptions behind.
fn load(mut ctx: Ctx, argument_count: c_int) -> Result<(), String> {
    requirements::check_server(&mut ctx)?;
    if argument_count != 0 {
        return Err("it takes no arguments".to_owned());
    }
    let module = new_module(&mut ctx).install();
    let settings = module.host.settings.borrow();
    let file = MappedFile::open(&settings.state_file);
    if file.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock) {
        let path = settings.state_file.display();
        return Err(format!("another running server uses {path}: give each server its own port or dir"));
    }
    config::register(&ctx)?;
    registration::register_commands(&ctx, NAME)?;
    module.encoded.prepare(&mut ctx);
    module_type::register::<Lock>(&ctx)?;
    module_type::register::<Sale>(&ctx)?;
    events::subscribe(&ctx)?;
    let (start, state_file) =
        (persistence::find_start(&ctx, &settings), module.persistence.use_state_file(&settings, file));
    module.enter(ctx, |engine, server| engine.on_start(server, state_file, &start));
    Ok(())
}

fn new_module(ctx: &mut Ctx) -> Module {
    let types = [(); 2].map(|()| Cell::new(ptr::dangling_mut()));
    let host = HostState {
        keyspace: Keyspace {
            options: Options::set(ctx),
            types,
            is_removing: Cell::new(false),
            is_unheard: Cell::new(false),
            apply: Str::new(APPLY.to_bytes()),
        },
        timer: Timer::new(ctx, Some(events::on_timer), Some(events::on_event)).into(),
        blocked: Blocked::new(Some(events::on_unblock), Some(events::on_blocked_client_gone)),
        departures: RefCell::default(),
        is_cluster: ctx.has_any(raw::REDISMODULE_CTX_FLAGS_CLUSTER),
        settings: ServerSettings::read(ctx).into(),
        sentinels: Sentinels::find_connected(ctx).into(),
        fsync_watch: RefCell::default(),
        filter: Filter::new(Some(events::on_any_command)),
        importing: RefCell::default(),
        scratch_user: RefCell::default(),
    };
    Module {
        engine: Engine::new(Box::new(SystemClock(Instant::now()))).into(),
        host,
        persistence: Default::default(),
        categories: Default::default(),
        encoded: Default::default(),
        lent_setting: RefCell::default(),
        hears_evictions: Cell::new(false),
        last_removed: Cell::new(None),
    }
}
