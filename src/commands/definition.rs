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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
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
    /// The key by which the command is routed, once it has run without an error.
    fn first_key<S>(arguments: &[S]) -> Option<&S>;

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
            _ => Keys::First,
        }
    }
}

/// Declares a command: its description, its keys and other arguments, and what it does with them.
macro_rules! command {
    (
        $command:ident { $($description:tt)+ }
        ($keys:ident = $keys_kind:expr $(, $name:ident = $argument:expr)* $(,)?)
        |$engine:pat_param, $host:ident| $handler:expr
    ) => {
        pub struct $command;

        impl $crate::commands::definition::Command for $command {
            const DESCRIPTION: Description = Description { $($description)+ };

            fn help() -> Vec<$crate::commands::grammar::Help> {
                let mut help = Vec::new();
                $keys_kind.describe(&mut help);
                $($argument.describe(&mut help);)*
                help
            }

            #[inline(always)]
            fn run<H: Host>($engine: &mut Engine<H>, $host: &mut H, arguments: &[H::Str]) -> Result<Answer, Error> {
                let mut words = $crate::commands::grammar::Words::new(arguments);
                let $keys = $keys_kind.read(&mut words, None)?;
                $(let $name = $argument.read(&mut words, None)?;)*
                if words.key_count > 1 {
                    $crate::engine::access::check_slots($host, $keys)?;
                }
                words.finish()?;
                $handler
            }

            #[inline(always)]
            fn first_key<S>(arguments: &[S]) -> Option<&S> {
                arguments.get($keys_kind.words_before_key())
            }
        }
    };
}
pub(super) use command;
