//! The events that wait in a sale: until their changes are safe, or while their stream is out of reach.

use std::collections::VecDeque;

use super::event::{Event, Events, MAX_EVENT_BYTES};

const PAGE_BYTES: usize = 16 * 1024;

#[derive(Clone, Default)]
struct Page {
    events: Events,
    len: u64,
}

#[derive(Clone, Default)]
pub(super) struct Backlog {
    pages: VecDeque<Page>,
    /// How much of the first page has gone out.
    sent_bytes: usize,
    /// Events are numbered as they come, so these two also give how many wait.
    first: u64,
    end: u64,
    /// Each round that may not be safe yet, and the number of its first event. Only a primary has these.
    rounds: VecDeque<(u64, u64)>,
    /// An attempt to send has failed.
    pub is_stream_unreachable: bool,
}

impl Backlog {
    #[inline]
    pub fn len(&self) -> u64 {
        self.end - self.first
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// Gives the event as it is stored.
    #[inline]
    pub fn push(&mut self, event: &Event) -> &[u8] {
        if self.pages.back().is_none_or(|page| page.events.bytes().len() + MAX_EVENT_BYTES > PAGE_BYTES) {
            // Powers of two, so that doubling ends at the page's size.
            let events = Events::with_capacity(if self.pages.is_empty() { 256 } else { PAGE_BYTES });
            self.pages.push_back(Page { events, len: 0 });
        }
        let page = self.pages.back_mut().expect("there is a page with room");
        let start = page.events.bytes().len();
        page.events.push(event);
        (page.len, self.end) = (page.len + 1, self.end + 1);
        &page.events.bytes()[start..]
    }

    /// The next event belongs to this round. True if it is the round's first.
    #[inline]
    pub fn enter_round(&mut self, round: u64) -> bool {
        let is_new = self.rounds.back().is_none_or(|&(last, _)| last != round);
        if is_new {
            self.rounds.push_back((round, self.end));
        }
        is_new
    }

    /// Removes the oldest `count` events, which must leave at least one.
    pub fn pop(&mut self, mut count: u64) {
        self.first += count;
        while let Some(page) = self.pages.front_mut().filter(|_| count != 0) {
            if count < page.len {
                self.sent_bytes += Event::length_of_first(count, &page.events.bytes()[self.sent_bytes..]);
                return page.len -= count;
            }
            (count, self.sent_bytes) = (count - page.len, 0);
            self.pages.pop_front();
        }
    }

    /// Appends up to `most` of the oldest events to `out`, but none of a later round. Gives how many.
    pub fn copy_up_to(&mut self, safe_round: u64, most: u64, out: &mut Events) -> u64 {
        self.rounds.drain(..self.rounds.partition_point(|&(round, _)| round <= safe_round));
        let safe_end = self.rounds.front().map_or(self.end, |&(_, first_unsafe)| first_unsafe);
        let count = safe_end.saturating_sub(self.first).min(most);
        let mut left = count;
        for (bytes, len) in self.unsent_pages() {
            if left < len {
                out.extend(&bytes[..Event::length_of_first(left, bytes)]);
                break;
            }
            out.extend(bytes);
            left -= len;
        }
        count
    }

    fn unsent_pages(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let pages = self.pages.iter().enumerate();
        pages.map(|(number, page)| {
            (&page.events.bytes()[if number == 0 { self.sent_bytes } else { 0 }..], page.len)
        })
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.unsent_pages().flat_map(|(bytes, _)| Event::all_in(bytes)).map(|(event, _)| event)
    }

    pub fn heap_bytes(&self) -> usize {
        self.pages.capacity() * size_of::<Page>()
            + self.pages.iter().map(|page| page.events.capacity()).sum::<usize>()
            + self.rounds.capacity() * size_of::<(u64, u64)>()
    }
}
