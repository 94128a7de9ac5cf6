//! What one command did to one sale, for replicas, the stream and keyspace subscribers.

use std::ffi::CStr;
use std::iter;

use super::effect::SaleEffect;
use super::event::{EventKind, Events};
use crate::codec::payload::{Header, Kind, Payload};

/// A keyspace event.
#[derive(Clone, Copy)]
pub(super) enum Notice {
    Create,
    Draw,
    Order(EventKind),
    Alter,
    Restock,
    SetStock,
    Late,
    Backlog,
    Forget,
    Import,
    AddUnits,
}

/// By `Notice::number`, which is the order in which they are sent.
const NOTICE_NAMES: [&CStr; 18] = [
    c"seckill.create",
    c"seckill.draw",
    c"seckill.held",
    c"seckill.sold",
    c"seckill.cancelled",
    c"seckill.expired",
    c"seckill.refunded",
    c"seckill.extended",
    c"seckill.queued",
    c"seckill.amended",
    c"seckill.alter",
    c"seckill.restock",
    c"seckill.setstock",
    c"seckill.late",
    c"seckill.backlog",
    c"seckill.forget",
    c"seckill.import",
    c"seckill.addunits",
];

impl Notice {
    #[inline]
    fn number(self) -> u8 {
        match self {
            Self::Create => 0,
            Self::Draw => 1,
            Self::Order(kind) => 2 + kind as u8,
            Self::Alter => 10,
            Self::Restock => 11,
            Self::SetStock => 12,
            Self::Late => 13,
            Self::Backlog => 14,
            Self::Forget => 15,
            Self::Import => 16,
            Self::AddUnits => 17,
        }
    }
}

/// The events that a command has left in the sale.
#[derive(Clone, Copy, Default)]
pub struct Waiting {
    pub count: usize,
    /// Their round, if the sale had no event of that round before.
    pub first_of_round: Option<u64>,
}

/// A command that fails may have changes too, since it expires overdue holds on its way.
#[derive(Default)]
pub struct Changes {
    /// Not begun if nothing changed.
    pub payload: Payload,
    /// For the stream, in order.
    pub events: Events,
    pub expired_holds: u64,
    /// Set by the caller: the round that events must wait for in the sale, or 0 if they need not wait.
    pub round: u64,
    pub waiting: Waiting,
    notices: u32,
}

impl Changes {
    /// Makes it ready for another command, and keeps its buffers.
    #[inline]
    pub fn clear(&mut self) {
        self.payload.clear();
        self.events.clear();
        (self.expired_holds, self.waiting, self.notices) = (0, Waiting::default(), 0);
    }

    /// The names of its keyspace events, each once.
    #[inline]
    pub fn notices(&self) -> impl Iterator<Item = &'static CStr> + use<> {
        let mut left = self.notices;
        iter::from_fn(move || {
            let name = NOTICE_NAMES.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(*name)
        })
    }

    #[inline]
    pub(super) fn notify(&mut self, notice: Notice) {
        self.notices |= 1 << notice.number();
    }

    #[inline(always)]
    pub(super) fn record(&mut self, effect: &SaleEffect, notice: Notice) {
        self.begun_payload().push(effect);
        self.notify(notice);
    }

    #[inline(always)]
    pub(super) fn begun_payload(&mut self) -> &mut Payload {
        if !self.payload.is_begun() {
            self.payload.begin(Header::of(Kind::SaleChanges));
        }
        &mut self.payload
    }
}
