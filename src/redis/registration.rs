//! Registering the commands: their flags, keys, ACL categories and `COMMAND DOCS`, and the C function of each.

use std::ffi::{CStr, CString, c_int};
use std::{mem, ptr};

use redis_module::raw;

use super::context::{Ctx, OK};
use super::guard::contain;
use super::log::printable;
use super::module::Module;
use super::string::Str;
use crate::commands::{self, Command, Description, Help, HelpKind, Keys, Mode, Visitor};
use crate::engine::replay;
use crate::engine::reply::{Error, Reply};

/// The commands join the ACL category `category` too, on servers that let a module add one.
pub fn register_commands(ctx: &Ctx, category: &CStr) -> Result<(), String> {
    // SAFETY: the context is live, and the server copies the name. It is null before Redis 7.4.
    let has_category =
        unsafe { raw::RedisModule_AddACLCategory.is_some_and(|add| add(ctx.raw(), category.as_ptr()) == OK) };
    let mut registrar = Registrar { ctx, category: has_category.then_some(category), refused: None };
    commands::visit_all(&mut registrar);
    registrar.refused.map_or(Ok(()), |name| Err(format!("the server refused the command {name:?}")))
}

unsafe extern "C" fn run<C: Command>(
    ctx: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes its context and `argc` strings, all live for the length of this call.
    let ctx = unsafe { Ctx::of_command(ctx, argv, argc) };
    let arguments = ctx.words().get(1..).unwrap_or_default();
    let ran = contain(
        #[inline(always)]
        || {
            if C::DESCRIPTION.mode == Mode::Wait
                && let Some(reply) = Module::get().encoded.take_request()
            {
                ctx.reply(&reply);
                return Some(());
            }
            Module::get().try_enter(
                ctx,
                #[inline(always)]
                |engine, server| {
                    let answer = match check_category::<C>(&ctx, arguments) {
                        Ok(()) => C::run(engine, server, arguments),
                        Err(refusal) => Err(refusal),
                    };
                    if let Some(reply) = engine.deliver(server, answer) {
                        ctx.reply(&reply);
                    }
                },
            )
        },
    );
    let cause = match ran {
        Some(Some(())) => return OK,
        Some(None) => "a seckill command cannot run from within one of seckill's own keyspace events",
        None => "seckill contained a panic, which is a bug: see the server's log",
    };
    contain(|| {
        ctx.reply(&Reply::Error(Error::syntax(cause)));
        if C::DESCRIPTION.mode == Mode::Replay {
            Module::get().try_enter(ctx, |engine, server| replay::note_refusal(engine, server, None));
        }
    });
    OK
}

#[inline(always)]
fn check_category<C: Command>(ctx: &Ctx, arguments: &[Str]) -> Result<(), Error> {
    let first_key = || arguments.get(usize::from(C::keys() == Keys::Counted));
    match C::DESCRIPTION.mode {
        Mode::Admin => Module::get().categories.check_admin(ctx),
        mode if mode.is_client_write() => Module::get().categories.check_write(ctx, first_key),
        _ => Ok(()),
    }
}

struct Registrar<'a> {
    ctx: &'a Ctx,
    category: Option<&'a CStr>,
    refused: Option<&'static CStr>,
}

impl Visitor for Registrar<'_> {
    fn visit<C: Command>(&mut self) {
        if !self.register(&C::DESCRIPTION, &C::help(), (C::arity(), C::keys()), Some(run::<C>)) {
            self.refused.get_or_insert(C::DESCRIPTION.name);
        }
    }
}

static INFO_VERSION: raw::RedisModuleCommandInfoVersion = raw::RedisModuleCommandInfoVersion {
    version: 1,
    sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
    sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
    sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
};

impl Registrar<'_> {
    fn register(
        &self,
        command: &Description,
        help: &[Help],
        (arity, keys): (i32, Keys),
        run: raw::RedisModuleCmdFunc,
    ) -> bool {
        let (ctx, name) = (self.ctx.raw(), command.name.as_ptr());
        let [flags, categories] =
            [flags(command), categories(command, self.category)].map(|words| printable(&words));
        let mut key_specs = key_specs(command.mode, keys);
        let mut arguments =
            Arguments { key_spec: c_int::from(keys == Keys::Counted), ..Arguments::default() };
        // SAFETY: zero is a valid value of every field, and the server copies all that it is given.
        // `SetCommandACLCategories` is null before Redis 7.2.
        unsafe {
            let info = raw::RedisModuleCommandInfo {
                version: &INFO_VERSION,
                summary: command.summary.as_ptr(),
                complexity: command.complexity.as_ptr(),
                since: command.since.as_ptr(),
                arity,
                key_specs: if keys == Keys::None { ptr::null_mut() } else { key_specs.as_mut_ptr() },
                args: arguments.describe(help),
                ..mem::zeroed()
            };
            api!(RedisModule_CreateCommand)(ctx, name, run, flags.as_ptr(), 0, 0, 0) == OK && {
                let handle = api!(RedisModule_GetCommand)(ctx, name);
                api!(RedisModule_SetCommandInfo)(handle, &info) == OK
                    && raw::RedisModule_SetCommandACLCategories
                        .is_none_or(|set| set(handle, categories.as_ptr()) == OK)
            }
        }
    }
}

fn flags(command: &Description) -> String {
    let mode = match command.mode {
        Mode::Read => "readonly",
        Mode::Write => "write",
        Mode::Grow => "write deny-oom",
        Mode::GrowOrBlock => "write deny-oom blocking",
        Mode::Replay => "write deny-script",
        Mode::Wait => "deny-script blocking",
        Mode::Admin => "admin deny-script allow-stale",
    };
    format!("{mode}{}", if command.is_fast { " fast" } else { "" })
}

fn categories(command: &Description, own: Option<&CStr>) -> String {
    let mode = match command.mode {
        Mode::Read => "read",
        Mode::GrowOrBlock | Mode::Wait => "write blocking",
        Mode::Admin => "admin dangerous",
        Mode::Write | Mode::Grow | Mode::Replay => "write",
    };
    // Whoever is given the module's commands for a shop does not get the operator's too.
    let own = own
        .filter(|_| command.mode != Mode::Admin)
        .map(|own| format!(" {}", own.to_string_lossy()))
        .unwrap_or_default();
    format!("{mode} {}{own}", if command.is_fast { "fast" } else { "slow" })
}

/// Counted keys take two specs. Redis 7 and Valkey route a module's command only by a range, so the first
/// spec is a range over the first key, marked as being for routing alone; `access::check_slots` checks
/// the rest. The flag `getkeys-api` would route them all, but I/O threads then call the command, which
/// crashes the server.
fn key_specs(mode: Mode, keys: Keys) -> [raw::RedisModuleCommandKeySpec; 3] {
    const READ_KEY: u32 = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS;
    const WRITTEN_KEY: u32 =
        raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_ACCESS | raw::REDISMODULE_CMD_KEY_UPDATE;
    // SAFETY: zero is a valid value of every field, and such an element ends the array.
    let end: raw::RedisModuleCommandKeySpec = unsafe { mem::zeroed() };
    let mut range = end;
    range.flags = u64::from(if mode == Mode::Read { READ_KEY } else { WRITTEN_KEY });
    range.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    range.bs.index.pos = 1;
    let mut counted = range;
    range.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
    (range.fk.range.lastkey, range.fk.range.keystep) = (if keys == Keys::All { -1 } else { 0 }, 1);
    if keys != Keys::Counted {
        return [range, end, end];
    }
    range.flags |= u64::from(raw::REDISMODULE_CMD_KEY_NOT_KEY);
    range.bs.index.pos = 2;
    counted.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
    (counted.fk.keynum.firstkey, counted.fk.keynum.keystep) = (1, 1);
    [range, counted, end]
}

/// Keeps alive the C arrays and strings that describe a command's arguments.
#[derive(Default)]
struct Arguments {
    key_spec: c_int,
    arrays: Vec<Vec<raw::RedisModuleCommandArg>>,
    strings: Vec<CString>,
}

impl Arguments {
    fn text(&mut self, text: &str) -> *const std::ffi::c_char {
        self.strings.push(printable(text));
        self.strings.last().map_or(ptr::null(), |text| text.as_ptr())
    }

    fn describe(&mut self, all: &[Help]) -> *mut raw::RedisModuleCommandArg {
        // SAFETY: zero is a valid value of every field, and such an element ends the array.
        let end: raw::RedisModuleCommandArg = unsafe { mem::zeroed() };
        let describe_one = |help: &Help| {
            let (type_, within) = match &help.kind {
                HelpKind::Key => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY, None),
                HelpKind::String => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING, None),
                HelpKind::Integer => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER, None),
                HelpKind::Flag => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN, None),
                HelpKind::Block(parts) => {
                    (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK, Some(parts))
                }
                HelpKind::OneOf(parts) => {
                    (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF, Some(parts))
                }
            };
            let optional = if help.is_optional { raw::REDISMODULE_CMD_ARG_OPTIONAL } else { 0 };
            let repeated = if help.is_repeated { raw::REDISMODULE_CMD_ARG_MULTIPLE } else { 0 };
            raw::RedisModuleCommandArg {
                name: self.text(&help.name),
                type_,
                key_spec_index: if matches!(help.kind, HelpKind::Key) { self.key_spec } else { -1 },
                token: help.keyword.map_or(ptr::null(), |keyword| self.text(keyword)),
                flags: (optional | repeated) as c_int,
                subargs: within.map_or(ptr::null_mut(), |parts| self.describe(parts)),
                ..end
            }
        };
        let mut array: Vec<_> = all.iter().map(describe_one).chain([end]).collect();
        let start = array.as_mut_ptr();
        self.arrays.push(array);
        start
    }
}
