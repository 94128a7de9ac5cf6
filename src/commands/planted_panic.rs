//! `PANIC`, with which the tests show what becomes of a panic. No release has it.

use std::sync::atomic::{AtomicBool, Ordering};

use super::definition::{Command, Description};
use super::grammar::{Help, HelpKind, is_keyword};
use crate::engine::Engine;
use crate::engine::host::Host;
use crate::engine::reply::{Answer, Error, Reply};

static SAVES_PANIC: AtomicBool = AtomicBool::new(false);

/// Panics once `PANIC SAVE` has run.
pub fn while_saving() {
    assert!(!SAVES_PANIC.load(Ordering::Relaxed), "planted: while saving");
}

pub struct Panic;

impl Command for Panic {
    const DESCRIPTION: Description = Description {
        name: c"seckill.panic",
        summary: c"Panics, or with SAVE makes every later save panic.",
        ..Description::USUAL
    };

    fn help() -> Vec<Help> {
        vec![Help { is_optional: true, ..Help::new("key", HelpKind::Key) }]
    }

    fn run<H: Host>(_: &mut Engine<H>, _: &mut H, arguments: &[H::Str]) -> Result<Answer, Error> {
        assert!(matches!(arguments, [word] if is_keyword(word.as_ref(), "SAVE")), "planted: 100%s \0 一");
        SAVES_PANIC.store(true, Ordering::Relaxed);
        Ok(Answer::Now(Reply::Ok))
    }
}
