//! Commands described as data: one description gives the flags, keys, ACL categories and `COMMAND DOCS`.

use std::ffi::{CStr, CString, c_int};
use std::{mem, ptr, slice};

use redis_module::raw;

use super::{Ctx, Error, OK, Str, contain};

pub struct Command {
    pub name: &'static CStr,
    pub summary: &'static CStr,
    pub complexity: &'static CStr,
    pub since: &'static CStr,
    /// Counts the name; negative for "at least".
    pub arity: c_int,
    pub mode: Mode,
    pub is_fast: bool,
    pub keys: Keys,
    pub args: &'static [Arg],
    pub entry: Entry,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    /// A write that `maxmemory` does not refuse.
    Write,
    /// A write that takes more memory.
    Grow,
    GrowOrBlock,
    /// A write that only the primary and the AOF send.
    Replay,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    First,
    /// The first argument counts the keys that follow it. The handler calls `answer_keys_request`.
    Counted,
}

#[derive(Clone, Copy)]
pub enum ArgKind {
    Key,
    String,
    Integer,
    /// The keyword alone.
    Flag,
    Block(&'static [Arg]),
    OneOf(&'static [Arg]),
}

#[derive(Clone, Copy)]
pub struct Arg {
    name: &'static CStr,
    kind: ArgKind,
    keyword: Option<&'static CStr>,
    flags: u32,
}

impl Arg {
    pub const fn new(name: &'static CStr, kind: ArgKind) -> Self {
        Self { name, kind, keyword: None, flags: 0 }
    }

    pub const fn after(self, keyword: &'static CStr) -> Self {
        Self { keyword: Some(keyword), ..self }
    }

    pub const fn optional(self) -> Self {
        Self { flags: self.flags | raw::REDISMODULE_CMD_ARG_OPTIONAL, ..self }
    }

    pub const fn repeated(self) -> Self {
        Self { flags: self.flags | raw::REDISMODULE_CMD_ARG_MULTIPLE, ..self }
    }
}

pub trait Handler {
    /// Gets the arguments after the name. Replies once, or gives an error without having replied.
    fn handle(ctx: &Ctx, args: &[Str]) -> Result<(), Error>;
}

/// A handler as a C function.
pub struct Entry(raw::RedisModuleCmdFunc);

impl Entry {
    pub const NONE: Self = Self(None);

    pub const fn of<H: Handler>() -> Self {
        Self(Some(run::<H>))
    }
}

unsafe extern "C" fn run<H: Handler>(
    ctx: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes its context and `argc` strings, all live for the length of this call.
    // The first is the command's name.
    let (ctx, args) = unsafe {
        (Ctx::of_command(ctx, argv), slice::from_raw_parts(argv.add(1).cast::<Str>(), argc as usize - 1))
    };
    match contain(|| H::handle(&ctx, args)) {
        Some(Ok(())) => {}
        failure => {
            let panic =
                || Error::new("ERR", "seckill contained a panic, which is a bug: see the server's log");
            contain(|| ctx.reply_error(&failure.and_then(Result::err).unwrap_or_else(panic)));
        }
    }
    OK
}

impl Command {
    fn flags(&self) -> String {
        let mode = match self.mode {
            Mode::Read => "readonly",
            Mode::Write => "write",
            Mode::Grow => "write deny-oom",
            Mode::GrowOrBlock => "write deny-oom blocking",
            Mode::Replay => "write deny-script",
        };
        let keys = if self.keys == Keys::Counted { " getkeys-api" } else { "" };
        format!("{mode}{keys}{}", if self.is_fast { " fast" } else { "" })
    }

    fn categories(&self, own: Option<&CStr>) -> String {
        let mode = match self.mode {
            Mode::Read => "read",
            Mode::GrowOrBlock => "write blocking",
            Mode::Write | Mode::Grow | Mode::Replay => "write",
        };
        let own = own.map(|own| format!(" {}", own.to_string_lossy())).unwrap_or_default();
        format!("{mode} {}{own}", if self.is_fast { "fast" } else { "slow" })
    }

    fn key_spec(&self) -> raw::RedisModuleCommandKeySpec {
        // SAFETY: zero is a valid value of every field.
        let mut spec: raw::RedisModuleCommandKeySpec = unsafe { mem::zeroed() };
        spec.flags = u64::from(if self.mode == Mode::Read { READ_KEY } else { WRITTEN_KEY });
        spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
        spec.bs.index.pos = 1;
        if self.keys == Keys::Counted {
            spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
            (spec.fk.keynum.firstkey, spec.fk.keynum.keystep) = (1, 1);
        }
        spec
    }
}

const READ_KEY: u32 = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS;
const WRITTEN_KEY: u32 =
    raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_ACCESS | raw::REDISMODULE_CMD_KEY_UPDATE;

/// Builds the C array for `args` and those within them. `arrays` keeps them all alive.
fn describe(
    args: &[Arg],
    arrays: &mut Vec<Vec<raw::RedisModuleCommandArg>>,
) -> *mut raw::RedisModuleCommandArg {
    // SAFETY: zero is a valid value of every field, and such an element ends the array.
    let end: raw::RedisModuleCommandArg = unsafe { mem::zeroed() };
    let describe_one = |arg: &Arg| {
        let (type_, within) = match arg.kind {
            ArgKind::Key => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY, None),
            ArgKind::String => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING, None),
            ArgKind::Integer => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER, None),
            ArgKind::Flag => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN, None),
            ArgKind::Block(args) => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK, Some(args)),
            ArgKind::OneOf(args) => (raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF, Some(args)),
        };
        raw::RedisModuleCommandArg {
            name: arg.name.as_ptr(),
            type_,
            key_spec_index: if matches!(arg.kind, ArgKind::Key) { 0 } else { -1 },
            token: arg.keyword.map_or(ptr::null(), CStr::as_ptr),
            flags: arg.flags as c_int,
            subargs: within.map_or(ptr::null_mut(), |args| describe(args, arrays)),
            ..end
        }
    };
    let mut array: Vec<_> = args.iter().map(describe_one).chain([end]).collect();
    let start = array.as_mut_ptr();
    arrays.push(array);
    start
}

static INFO_VERSION: raw::RedisModuleCommandInfoVersion = raw::RedisModuleCommandInfoVersion {
    version: 1,
    sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
    sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
    sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
};

impl Ctx {
    /// The commands join the ACL category `category` too, on servers that let a module add one.
    pub fn register_commands(&self, commands: &[Command], category: &CStr) -> Result<(), String> {
        // SAFETY: the context is live, and the server copies the name. It is null before Redis 7.4.
        let has_category = unsafe {
            raw::RedisModule_AddACLCategory.is_some_and(|add| add(self.raw(), category.as_ptr()) == OK)
        };
        match commands
            .iter()
            .find(|command| !self.register_command(command, has_category.then_some(category)))
        {
            Some(command) => Err(format!("the server refused the command {:?}", command.name)),
            None => Ok(()),
        }
    }

    fn register_command(&self, command: &Command, category: Option<&CStr>) -> bool {
        let [flags, categories] = [command.flags(), command.categories(category)]
            .map(|words| CString::new(words).unwrap_or_default());
        let (name, key) = (command.name.as_ptr(), c_int::from(command.keys == Keys::First));
        let mut arrays = Vec::new();
        // SAFETY: a zeroed element ends the array of key specs. The server copies all that it is given.
        // `SetCommandACLCategories` is null before Redis 7.2.
        unsafe {
            let mut key_specs = [command.key_spec(), mem::zeroed()];
            let info = raw::RedisModuleCommandInfo {
                version: &INFO_VERSION,
                summary: command.summary.as_ptr(),
                complexity: command.complexity.as_ptr(),
                since: command.since.as_ptr(),
                arity: command.arity,
                key_specs: key_specs.as_mut_ptr(),
                args: describe(command.args, &mut arrays),
                ..mem::zeroed()
            };
            api!(RedisModule_CreateCommand)(self.raw(), name, command.entry.0, flags.as_ptr(), key, key, key)
                == OK
                && {
                    let handle = api!(RedisModule_GetCommand)(self.raw(), name);
                    api!(RedisModule_SetCommandInfo)(handle, &info) == OK
                        && raw::RedisModule_SetCommandACLCategories
                            .is_none_or(|set| set(handle, categories.as_ptr()) == OK)
                }
        }
    }

    /// If the server only wants to know which arguments are keys, says that the `count()` after the
    /// first are, and gives true. The handler must then do nothing else.
    pub fn answer_keys_request(&self, count: impl FnOnce() -> usize) -> bool {
        // SAFETY: the context is live, and the server only notes the positions.
        unsafe {
            let is_request = api!(RedisModule_IsKeysPositionRequest)(self.raw()) != 0;
            for position in 0..if is_request { count() } else { 0 } {
                api!(RedisModule_KeyAtPosWithFlags)(self.raw(), position as c_int + 2, WRITTEN_KEY as c_int);
            }
            is_request
        }
    }
}
