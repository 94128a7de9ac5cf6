//! A real server as the engine's host.

use std::cell::RefCell;
use std::ffi::{CStr, c_int, c_void};
use std::mem::ManuallyDrop;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use redis_module::raw;
use smallvec::SmallVec;
use uuid::Uuid;

use super::acl::User;
use super::blocking::{self, Blocked};
use super::call::{self, CallMode, ServerInfo};
use super::cluster::{self, Importing};
use super::context::Ctx;
use super::filter::Filter;
use super::guard::contain;
use super::key::{Announcements, Keyspace, OpenKey, PEEK, READ, READ_WRITE};
use super::log::warn;
use super::sentinels::Sentinels;
use super::server_settings::ServerSettings;
use super::string::{Str, bytes_of};
use super::timer::Timer;
use crate::engine::host::{Access, AofMode, ClientId, Clock, ClusterPeers, Db, Host, Key, Replication};
use crate::engine::reply::{Error, Reply};
use crate::engine::safety::FsyncWatch;
use crate::engine::stored::Departure;

/// Holds the moment from which monotonic time counts.
pub struct SystemClock(pub Instant);

/// Every write to a sale reads this, and the server's way takes fewer instructions.
fn now_ms() -> u64 {
    // SAFETY: it takes no arguments.
    unsafe { api!(RedisModule_Milliseconds)() }.max(0) as u64
}

impl Clock for SystemClock {
    fn now_us(&self) -> u64 {
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        since_epoch.as_secs() * 1_000_000 + u64::from(since_epoch.subsec_micros())
    }

    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn monotonic_us(&self) -> u64 {
        let elapsed = self.0.elapsed();
        elapsed.as_secs() * 1_000_000 + u64::from(elapsed.subsec_micros())
    }
}

/// What the host keeps from one callback to the next. The server can call back in the middle of a call
/// to it, so each part is borrowed alone and briefly.
pub struct HostState {
    pub keyspace: Keyspace,
    pub timer: RefCell<Timer>,
    pub blocked: Blocked,
    pub departures: RefCell<Vec<Departure>>,
    pub is_cluster: bool,
    pub settings: RefCell<ServerSettings>,
    pub sentinels: RefCell<Sentinels>,
    pub filter: Filter,
    pub fsync_watch: RefCell<FsyncWatch>,
    pub importing: RefCell<Importing>,
    pub scratch_user: RefCell<Option<User>>,
}

/// The server during one callback.
pub struct Server {
    pub ctx: Ctx,
    pub state: &'static HostState,
}

pub struct Cursor(*mut raw::RedisModuleScanCursor);

impl Default for Cursor {
    fn default() -> Self {
        // SAFETY: it takes no arguments.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: the cursor is live, and is not used again.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}

impl Server {
    #[inline(always)]
    fn open_as<R>(&mut self, mode: c_int, names: &[Str], work: impl FnOnce(&mut [OpenKey]) -> R) -> R {
        let mut announcements = Announcements::new();
        let (ctx, list) = (self.ctx, &raw mut announcements);
        // SAFETY: the keys are dropped within this function, during which `self` is borrowed, so `work` can
        // run no command and open no key. Opening can expire only the key that is named, and the names differ.
        let open = |name: &Str| unsafe {
            let key = api!(RedisModule_OpenKey)(ctx.raw(), name.raw(), mode);
            OpenKey::new(ctx, &self.state.keyspace, (key, name.raw()), list)
        };
        let outcome = {
            let (mut one, mut many): ([OpenKey; 1], Vec<OpenKey>);
            work(if let [name] = names {
                one = [open(name)];
                &mut one
            } else {
                assert!(are_distinct(names), "a key is opened twice");
                many = names.iter().map(open).collect();
                &mut many
            })
        };
        for &(class, event, name) in &announcements {
            // SAFETY: the context and both strings are live.
            unsafe { api!(RedisModule_NotifyKeyspaceEvent)(ctx.raw(), class, event.as_ptr(), name) };
        }
        outcome
    }
}

fn are_distinct(names: &[Str]) -> bool {
    let mut names: SmallVec<[&[u8]; 4]> = names.iter().map(Str::as_ref).collect();
    names.sort_unstable();
    names.is_sorted_by(|a, b| a < b)
}

type ScanVisit<'a> = (&'static Keyspace, &'a mut dyn FnMut(&[u8], &mut OpenKey));

unsafe extern "C" fn on_scanned_key(
    ctx: *mut raw::RedisModuleCtx,
    name: *mut raw::RedisModuleString,
    key: *mut raw::RedisModuleKey,
    visit: *mut c_void,
) {
    // SAFETY: `visit` is the pointer from `scan`. The server keeps the key open, and closes it itself.
    contain(|| unsafe {
        let ((keyspace, visit), mut unsent) = (&mut *visit.cast::<ScanVisit>(), Announcements::new());
        let mut key = ManuallyDrop::new(OpenKey::new(Ctx::new(ctx), keyspace, (key, name), &raw mut unsent));
        visit(bytes_of(name), &mut key);
    });
}

impl Host for Server {
    type Str = Str;
    type Key = OpenKey;
    type Cursor = Cursor;

    #[inline]
    fn string(bytes: &[u8]) -> Str {
        Str::new(bytes)
    }

    fn secret_seed(&self) -> Result<[u8; 32], Error> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)
            .map_err(|cause| Error::syntax(format_args!("DRAW got no random seed: {cause}")))?;
        Ok(seed)
    }

    fn new_token(&self) -> [u8; 36] {
        let mut token = [0; 36];
        Uuid::new_v4().hyphenated().encode_lower(&mut token);
        token
    }

    fn warn(&self, text: &str) {
        warn(text);
    }

    fn log(&self, text: &str) {
        warn(text);
    }

    #[inline]
    fn db(&self) -> Db {
        self.ctx.db()
    }

    fn select(&mut self, db: Db) -> bool {
        self.ctx.select(db)
    }

    #[inline(always)]
    fn open<R>(&mut self, names: &[Str], work: impl FnOnce(&mut [OpenKey]) -> R) -> R {
        self.open_as(READ_WRITE, names, work)
    }

    fn read<R>(&mut self, name: &Str, look: impl FnOnce(&OpenKey) -> R) -> R {
        self.open_as(READ, std::slice::from_ref(name), |keys| look(&keys[0]))
    }

    fn expiry_of(&mut self, name: &Str) -> Option<u64> {
        self.open_as(PEEK, std::slice::from_ref(name), |keys| keys[0].expires_ms())
    }

    fn scan(&mut self, cursor: &mut Cursor, visit: &mut dyn FnMut(&[u8], &mut OpenKey)) -> bool {
        let mut visit: ScanVisit = (&self.state.keyspace, visit);
        // SAFETY: the cursor is live, and the server uses the pointer to `visit` only within this call.
        unsafe {
            api!(RedisModule_Scan)(self.ctx.raw(), cursor.0, Some(on_scanned_key), (&raw mut visit).cast())
                != 0
        }
    }

    fn create_stream(&mut self, name: &Str) -> Result<(), Error> {
        // The only way to make a stream that has never had an entry.
        let [create, destroy, group, last, make] =
            ["CREATE", "DESTROY", "seckill", "$", "MKSTREAM"].map(Str::new);
        self.ctx.call(CallMode::Replicated, c"XGROUP", &[&create, name, &group, &last, &make])?;
        // SAFETY: the context and the name are live.
        unsafe { api!(RedisModule_SignalModifiedKey)(self.ctx.raw(), name.raw()) };
        self.ctx.call(CallMode::Replicated, c"XGROUP", &[&destroy, name, &group]).map(drop)
    }

    #[inline]
    fn take_departure(&mut self) -> Option<Departure> {
        self.state.departures.borrow_mut().pop()
    }

    fn client_id(&self) -> ClientId {
        self.ctx.client_id()
    }

    fn is_in_script(&self) -> bool {
        self.ctx.is_in_script()
    }

    fn is_in_transaction(&self) -> bool {
        self.ctx.has_any(raw::REDISMODULE_CTX_FLAGS_LUA | raw::REDISMODULE_CTX_FLAGS_MULTI)
    }

    fn disconnect_caller(&mut self) {
        self.ctx.disconnect_caller();
    }

    fn is_replay(&self) -> bool {
        self.ctx.is_replay()
    }

    fn may_access(&self, name: &Str, access: Access) -> bool {
        self.ctx.may_access(name, access, &mut self.state.scratch_user.borrow_mut())
    }

    fn can_block(&self) -> bool {
        blocking::is_possible(&self.ctx)
    }

    fn block(&mut self, key: Option<&[u8]>) {
        self.state.timer.borrow_mut().note_waiter();
        self.state.blocked.block(&self.ctx, key);
    }

    fn unblock(&mut self, client: ClientId, reply: Reply) {
        self.state.blocked.unblock(&mut self.ctx, client, reply, self.state.is_cluster);
    }

    fn is_closing(&mut self, client: ClientId) -> bool {
        self.state.blocked.is_closing(&mut self.ctx, client, self.state.settings.borrow().has_io_threads)
    }

    fn may_run(&self, client: ClientId, command: &[&[u8]]) -> bool {
        // A user that another module has made cannot be looked up, and was checked when the command came.
        self.ctx
            .user_name_of(client)
            .and_then(|name| User::named(&name))
            .is_none_or(|user| user.may_run(command))
    }

    fn set_timer(&mut self, delay_ms: Option<u64>) {
        self.state.timer.borrow_mut().set(delay_ms);
    }

    fn report_wakes(&mut self) {
        self.state.timer.borrow_mut().hear_turns(true);
    }

    fn may_write_unasked(&self) -> bool {
        self.ctx.may_write_unasked()
    }

    /// Asks with a write that writes nothing. A key of another type gets past the same checks first.
    fn check_write(&mut self, name: &Str) -> Result<(), Error> {
        match self.ctx.call(CallMode::AsClientWrite, c"SETRANGE", &[name, &Str::new("0"), &Str::new("")]) {
            Err(error) if error.code() != "WRONGTYPE" => Err(error),
            _ => Ok(()),
        }
    }

    fn is_out_of_memory(&self) -> bool {
        self.ctx.has_any(raw::REDISMODULE_CTX_FLAGS_OOM)
    }

    fn aof_mode(&self) -> AofMode {
        if self.ctx.has_any(raw::REDISMODULE_CTX_FLAGS_AOF) {
            self.state.settings.borrow().aof_mode
        } else {
            AofMode::Off
        }
    }

    fn is_aof_syncing(&mut self) -> bool {
        let ask = || !call::has_no_aof_work(c"aof_pending_bio_fsync");
        self.state.settings.borrow().syncs_in_background
            && self.state.fsync_watch.borrow_mut().is_syncing(now_ms(), ask)
    }

    fn is_aof_written(&mut self) -> bool {
        call::has_no_aof_work(c"aof_buffer_length")
    }

    fn has_aof_failed(&mut self) -> bool {
        ServerInfo::read(c"persistence").field(c"aof_last_write_status") == Some("err")
    }

    fn aof_position(&mut self) -> [u64; 2] {
        self.state.settings.borrow().aof_position()
    }

    fn is_replica(&self) -> bool {
        self.ctx.has_any(raw::REDISMODULE_CTX_FLAGS_SLAVE)
    }

    fn replication(&mut self) -> Replication {
        call::replication()
    }

    fn sentinels_in_touch(&mut self) -> u64 {
        self.state.sentinels.borrow_mut().in_touch(&mut self.ctx)
    }

    fn refuse_peers(&mut self, copies: bool, pings: bool) {
        self.state.filter.set(&self.ctx, copies, pings);
    }

    fn replicate_to_replicas(&self, command: &CStr, name: &Str, argument: &[u8]) {
        // SAFETY: the arguments match the format, whose `A` keeps the command out of the AOF.
        unsafe {
            let replicate = api!(RedisModule_Replicate);
            replicate(
                self.ctx.raw(),
                command.as_ptr(),
                c"Asb".as_ptr(),
                name.raw(),
                argument.as_ptr(),
                argument.len(),
            );
        }
    }

    fn acknowledge_to_primary(&mut self) {
        self.ctx.call_silent(c"REPLCONF", &[&Str::new("GETACK"), &Str::new("*")]);
    }

    fn is_cluster(&self) -> bool {
        self.state.is_cluster
    }

    fn cluster_peers(&mut self) -> Option<ClusterPeers> {
        let (now_ms, timeout_ms) = (now_ms(), self.state.settings.borrow().cluster_timeout_ms);
        self.is_cluster().then(|| cluster::peers(&cluster::nodes(&mut self.ctx), now_ms, timeout_ms))
    }

    fn are_in_one_slot(&self, first: &[u8], second: &[u8]) -> bool {
        !self.is_cluster() || cluster::slot_of(first) == cluster::slot_of(second)
    }

    fn serves(&mut self, names: &[&Str]) -> bool {
        !self.is_cluster() || self.ctx.call(CallMode::Local, c"EXISTS", names).is_ok()
    }

    fn is_importing(&mut self, name: &[u8]) -> bool {
        self.state.importing.borrow_mut().has(&mut self.ctx, name)
    }
}
