//! What a command is. Its summary, its grammar and its handler stand together in one `command!`, and
//! its help, arity, key positions and parser all follow from the grammar.

use std::ffi::CStr;

use super::grammar::{Help, HelpKind};
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Error};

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
    /// It only waits.
    Wait,
    Admin,
}

impl Mode {
    /// Whether it is a write that clients send. Each of those takes `NOWAIT`.
    pub const fn is_client_write(self) -> bool {
        matches!(self, Self::Write | Self::Grow | Self::GrowOrBlock)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    None,
    First,
    /// The first argument counts the keys that follow it.
    Counted,
    All,
}

pub struct Description {
    pub name: &'static CStr,
    pub summary: &'static CStr,
    pub complexity: &'static CStr,
    pub since: &'static CStr,
    pub mode: Mode,
    pub is_fast: bool,
    /// Whether one of its options must be given.
    pub needs_option: bool,
    /// Whether it buys or settles, and so is refused by a sale that has lost writes.
    pub is_trade: bool,
    /// Whether a shop acts on its reply, so that it is refused where that reply cannot wait for replicas.
    pub is_promise: bool,
}

impl Description {
    /// What most commands have in common.
    pub const USUAL: Self = Self {
        name: c"",
        summary: c"",
        complexity: c"O(1)",
        since: c"0.1.0",
        mode: Mode::Write,
        is_fast: true,
        needs_option: false,
        is_trade: false,
        is_promise: false,
    };

    /// What most commands on several keys have in common.
    pub const MANY_KEYS: Self = Self {
        complexity: c"O(N) where N is the number of keys",
        since: c"0.2.0",
        is_fast: false,
        ..Self::USUAL
    };
}

pub trait Command {
    const DESCRIPTION: Description;

    fn help() -> Vec<Help>;
    /// Gets the arguments after the name.
    fn run<H: Host>(engine: &mut Engine<H>, host: &mut H, arguments: &[H::Str]) -> Result<Answer, Error>;

    /// Counts the name; negative for "at least".
    fn arity() -> i32 {
        let (fewest, can_grow) = Help::length(&Self::help());
        let fewest = (1 + fewest + usize::from(Self::DESCRIPTION.needs_option)) as i32;
        if can_grow { -fewest } else { fewest }
    }

    fn keys() -> Keys {
        match Self::help().first() {
            Some(Help { kind: HelpKind::Key, is_repeated: true, .. }) => Keys::All,
            Some(Help { kind: HelpKind::Integer, .. }) => Keys::Counted,
            Some(_) => Keys::First,
            None => Keys::None,
        }
    }
}

/// Declares a command: its description, its keys and other arguments, and what it does with them. A handler
/// can also ask whether `NOWAIT` was given.
macro_rules! command {
    (
        $command:ident { $($description:tt)+ }
        ($keys:ident = $keys_kind:expr $(, $name:ident = $argument:expr)* $(,)?)
        |$engine:pat_param, $host:ident $(, $no_wait:ident)?| $handler:expr
    ) => {
        pub struct $command;

        impl $crate::commands::definition::Command for $command {
            const DESCRIPTION: Description = Description { $($description)+ };

            fn help() -> Vec<$crate::commands::grammar::Help> {
                let mut help = Vec::new();
                $keys_kind.describe(&mut help);
                $($argument.describe(&mut help);)*
                if Self::DESCRIPTION.mode.is_client_write() {
                    $crate::commands::grammar::describe_no_wait(&mut help);
                }
                help
            }

            #[inline(always)]
            fn run<H: Host>(engine: &mut Engine<H>, $host: &mut H, arguments: &[H::Str]) -> Result<Answer, Error> {
                let mut words = $crate::commands::grammar::Words::new(arguments);
                words.takes_no_wait = Self::DESCRIPTION.mode.is_client_write();
                let $keys = $keys_kind.read(&mut words, None)?;
                $(let $name = $argument.read(&mut words, None)?;)*
                if words.key_count > 1 {
                    $crate::engine::access::check_slots($host, $keys)?;
                }
                let no_wait = words.finish()?;
                if Self::DESCRIPTION.is_trade {
                    engine.check_no_loss($host, $keys)?;
                }
                if Self::DESCRIPTION.is_promise && !no_wait {
                    engine.check_can_wait($host)?;
                }
                let answer: Result<Answer, Error> = {
                    let $engine = &mut *engine;
                    $(let $no_wait = no_wait;)?
                    $handler
                };
                if no_wait { Ok(engine.skip_wait($host, answer?)) } else { answer }
            }
        }
    };
}
pub(super) use command;
