//! Every way in which a lock changes, and how each is stored.

use super::holder::Entry;
use crate::codec::payload::Effect;
use crate::codec::wire::{Invalid, Reader, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockEffect<'a> {
    /// The exclusive holder adds an exclusive entry.
    Enter(Entry<'a>),
    /// The exclusive holder leaves an entry, and stays exclusive.
    Leave(Entry<'a>),
    /// Every entry of the exclusive holder becomes shared, and it gets a lease of its own.
    Share {
        lease_end_ms: u64,
    },
    /// A holder of either kind adds a shared entry.
    EnterShared {
        token: &'a [u8],
        entry: Entry<'a>,
    },
    /// A shared holder leaves an entry that is not its last.
    LeaveShared {
        token: &'a [u8],
        entry: Entry<'a>,
    },
    Join {
        token: &'a [u8],
        fence: u64,
        entry: Entry<'a>,
        lease_end_ms: u64,
    },
    /// A shared holder that is not the last one goes.
    Depart {
        token: &'a [u8],
    },
    Lengthen {
        token: &'a [u8],
        lease_end_ms: u64,
    },
    /// The exclusive holder lets go of its one entry, and the lock stays taken.
    Keep,
}

const ENTER: u8 = 1;
const LEAVE: u8 = 2;
const SHARE: u8 = 3;
const ENTER_SHARED: u8 = 4;
const LEAVE_SHARED: u8 = 5;
const JOIN: u8 = 6;
const DEPART: u8 = 7;
const LENGTHEN: u8 = 8;
const KEEP: u8 = 9;

impl<'a> LockEffect<'a> {
    /// The holder that it changes, if it names one.
    pub(super) fn token(&self) -> Option<&'a [u8]> {
        match *self {
            Self::EnterShared { token, .. }
            | Self::LeaveShared { token, .. }
            | Self::Join { token, .. }
            | Self::Depart { token }
            | Self::Lengthen { token, .. } => Some(token),
            Self::Enter(_) | Self::Leave(_) | Self::Share { .. } | Self::Keep => None,
        }
    }

    fn code(&self) -> u8 {
        match self {
            Self::Enter(_) => ENTER,
            Self::Leave(_) => LEAVE,
            Self::Share { .. } => SHARE,
            Self::EnterShared { .. } => ENTER_SHARED,
            Self::LeaveShared { .. } => LEAVE_SHARED,
            Self::Join { .. } => JOIN,
            Self::Depart { .. } => DEPART,
            Self::Lengthen { .. } => LENGTHEN,
            Self::Keep => KEEP,
        }
    }
}

impl<'a> Effect<'a> for LockEffect<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.code());
        if let Some(token) = self.token() {
            out.bytes(token);
        }
        match *self {
            Self::Enter(entry)
            | Self::Leave(entry)
            | Self::EnterShared { entry, .. }
            | Self::LeaveShared { entry, .. } => out.bytes(entry.unwrap_or_default()),
            Self::Share { lease_end_ms } | Self::Lengthen { lease_end_ms, .. } => out.number(lease_end_ms),
            Self::Join { fence, entry, lease_end_ms, .. } => {
                out.number(fence);
                out.bytes(entry.unwrap_or_default());
                out.number(lease_end_ms);
            }
            Self::Depart { .. } | Self::Keep => {}
        }
    }

    fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        Ok(match input.byte()? {
            ENTER => Self::Enter(input.optional_id()?),
            LEAVE => Self::Leave(input.optional_id()?),
            SHARE => Self::Share { lease_end_ms: input.time_ms()? },
            ENTER_SHARED => Self::EnterShared { token: input.id()?, entry: input.optional_id()? },
            LEAVE_SHARED => Self::LeaveShared { token: input.id()?, entry: input.optional_id()? },
            JOIN => Self::Join {
                token: input.id()?,
                fence: input.fence()?,
                entry: input.optional_id()?,
                lease_end_ms: input.time_ms()?,
            },
            DEPART => Self::Depart { token: input.id()? },
            LENGTHEN => Self::Lengthen { token: input.id()?, lease_end_ms: input.time_ms()? },
            KEEP => Self::Keep,
            _ => return Err(Invalid("an effect is unknown")),
        })
    }
}
