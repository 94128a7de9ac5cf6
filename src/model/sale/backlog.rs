//! The events that wait while their stream is out of reach.

use std::collections::VecDeque;

use super::event::{Event, MAX_EVENT_BYTES};
use crate::codec::wire::Reader;

const PAGE_BYTES: usize = 16 * 1024;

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
        let pages = self.pages.iter().enumerate();
        pages.flat_map(|(number, page)| Event::all_in(&page[if number == 0 { self.sent_bytes } else { 0 }..]))
    }

    pub fn heap_bytes(&self) -> usize {
        self.pages.capacity() * size_of::<Vec<u8>>() + self.pages.iter().map(Vec::capacity).sum::<usize>()
    }
}
