//! Events, and the queue in which they wait while their stream is out of reach.

use std::collections::VecDeque;
use std::iter;

use super::{Order, Sale, SaleEffect, State};
use crate::model::limits::MAX_ID_BYTES;
use crate::model::wire::{Invalid, Reader, Write};

const PAGE_BYTES: usize = 16 * 1024;
const MAX_EVENT_BYTES: usize = 2 * MAX_ID_BYTES + 32;

/// The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Held,
    Sold,
    Cancelled,
    Expired,
    Refunded,
    Extended,
}

impl EventKind {
    pub const ALL: [Self; 6] =
        [Self::Held, Self::Sold, Self::Cancelled, Self::Expired, Self::Refunded, Self::Extended];

    pub fn word(self) -> &'static str {
        State::ALL.get(self as usize).map_or("extended", |state| state.word())
    }

    /// What `effect` does to an order, as a worker would name it.
    pub fn of(effect: &SaleEffect) -> Option<Self> {
        match effect {
            SaleEffect::Sell { .. } => Some(Self::Sold),
            SaleEffect::Move { state: State::Held, .. } => Some(Self::Extended),
            SaleEffect::Move { state, .. } | SaleEffect::Place(Order { state, .. }) => {
                Some(Self::ALL[*state as usize])
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    pub kind: EventKind,
    pub order: Option<&'a [u8]>,
    pub buyer: Option<&'a [u8]>,
    pub quantity: u64,
    pub at_ms: u64,
    pub deadline_ms: Option<u64>,
}

impl Sale {
    /// The event for an effect that has just been applied.
    pub fn event_of<'a>(&'a self, effect: &SaleEffect<'a>, at_ms: u64) -> Option<Event<'a>> {
        let kind = EventKind::of(effect)?;
        let order = match *effect {
            SaleEffect::Sell { buyer, quantity, .. } => {
                return Some(Event { kind, order: None, buyer, quantity, at_ms, deadline_ms: None });
            }
            // A cancel that overtook its purchase moved no units, so workers need not hear of it.
            SaleEffect::Place(order) if order.quantity != 0 => order,
            SaleEffect::Move { id, .. } => self.order(id)?,
            _ => return None,
        };
        let Order { id, buyer, quantity, .. } = order;
        Some(Event { kind, order: Some(id), buyer, quantity, at_ms, deadline_ms: order.deadline_ms() })
    }
}

impl<'a> Event<'a> {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.push(self.kind as u8);
        out.bytes(self.order.unwrap_or_default());
        out.bytes(self.buyer.unwrap_or_default());
        out.number(self.quantity);
        out.number(self.at_ms);
        out.number(self.deadline_ms.unwrap_or(0));
    }

    pub(super) fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        Ok(Self {
            kind: input.one_of(&EventKind::ALL)?,
            order: input.optional_id()?,
            buyer: input.optional_id()?,
            quantity: input.units()?,
            at_ms: input.time_ms()?,
            deadline_ms: Some(input.time_ms()?).filter(|&ms| ms != 0),
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Backlog {
    pages: VecDeque<Vec<u8>>,
    /// How much of the first page has gone out.
    sent_bytes: usize,
    len: u64,
}

impl Backlog {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub fn push(&mut self, event: &Event) {
        match self.pages.back_mut() {
            Some(page) if page.len() + MAX_EVENT_BYTES <= PAGE_BYTES => event.write(page),
            _ => {
                // Powers of two, so that doubling ends at the page's size.
                let mut page = Vec::with_capacity(if self.len == 0 { 1024 } else { PAGE_BYTES });
                event.write(&mut page);
                self.pages.push_back(page);
            }
        }
        self.len += 1;
    }

    pub fn pop(&mut self) {
        let Some(page) = self.pages.front() else { return };
        let mut rest = Reader(&page[self.sent_bytes..]);
        if Event::read(&mut rest).is_ok() && !rest.is_empty() {
            self.sent_bytes = page.len() - rest.0.len();
        } else {
            self.pages.pop_front();
            self.sent_bytes = 0;
        }
        self.len -= 1;
        if self.len == 0 {
            *self = Self::default();
        }
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.pages.iter().enumerate().flat_map(|(number, page)| {
            let mut rest = Reader(&page[if number == 0 { self.sent_bytes } else { 0 }..]);
            iter::from_fn(move || Event::read(&mut rest).ok())
        })
    }

    pub fn heap_bytes(&self) -> usize {
        self.pages.capacity() * size_of::<Vec<u8>>() + self.pages.iter().map(Vec::capacity).sum::<usize>()
    }
}
