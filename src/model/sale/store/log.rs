//! A sale's orders and restocks, in the order of their creation, packed into pages.
//!
//! A record never moves. A page is freed when its last record is removed. Each page knows its earliest
//! deadline, so holds need no index of their own.
//!
//! Records are *numbered* from 1 as they are added. Snapshots keep the numbers, so they are the same after a
//! restart and on a replica, and `SCAN` gives them to clients. A *cursor* is in the same order and is quicker
//! to turn into a position, but holds only in this process.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::page::{Located, Page};
use super::position::{PAGE_BYTES, Position};
use super::record::{Link, NewRecord, Record};
use super::slab::Slab;
use crate::codec::limits::NEVER;
use crate::model::sale::order::{Edit, Order, Standing, State};

/// Positions must fit 33 bits.
const MAX_PAGES: usize = (1 << 21) - 1;
/// Commands stop short of the end, because a replica may have packed the same records less tightly.
const MAX_PAGES_FOR_COMMANDS: usize = MAX_PAGES / 16 * 15;

#[derive(Clone)]
pub struct Log(Pages);

/// The tail is the page that takes new records, and the only one that most sales have.
#[derive(Clone)]
enum Pages {
    Tail(Page),
    TailAndFull(Box<(Page, FullPages)>),
}

impl Default for Log {
    fn default() -> Self {
        Self(Pages::Tail(Page::default()))
    }
}

#[derive(Clone, Default)]
struct FullPages {
    /// By id. An empty page keeps the tail's place.
    pages: Slab<Page>,
    /// Ids by serial number.
    sequence: BTreeMap<u64, u32>,
    /// The earliest deadline of each page that has one.
    deadlines: BTreeSet<(u64, u32)>,
    /// The first of `deadlines`.
    earliest_ms: u64,
    page_bytes: usize,
}

impl FullPages {
    fn move_deadline(&mut self, id: u32, from_ms: u64, to_ms: u64) {
        self.deadlines.remove(&(from_ms, id));
        if to_ms != NEVER {
            self.deadlines.insert((to_ms, id));
        }
        self.earliest_ms = self.deadlines.first().map_or(NEVER, |&(deadline_ms, _)| deadline_ms);
    }
}

impl Log {
    pub fn page_count(&self) -> usize {
        1 + self.parts().1.map_or(0, |full| full.sequence.len())
    }

    #[inline]
    pub fn is_nearly_full(&self) -> bool {
        self.page_count() >= MAX_PAGES_FOR_COMMANDS
    }

    /// At least this many more records fit.
    pub fn room(&self) -> usize {
        MAX_PAGES.saturating_sub(self.page_count())
    }

    #[inline]
    fn parts(&self) -> (&Page, Option<&FullPages>) {
        match &self.0 {
            Pages::Tail(tail) => (tail, None),
            Pages::TailAndFull(both) => (&both.0, Some(&both.1)),
        }
    }

    #[inline]
    fn parts_mut(&mut self) -> (&mut Page, Option<&mut FullPages>) {
        match &mut self.0 {
            Pages::Tail(tail) => (tail, None),
            Pages::TailAndFull(both) => (&mut both.0, Some(&mut both.1)),
        }
    }

    #[inline]
    fn page(&self, id: u32) -> &Page {
        match self.parts() {
            (tail, Some(full)) if id != tail.id => &full.pages[id as usize],
            (tail, _) => tail,
        }
    }

    #[inline]
    pub fn get(&self, position: Position) -> Record<'_> {
        let (id, offset) = position.page_and_offset();
        self.page(id).record(offset)
    }

    #[inline]
    pub fn order(&self, position: Position) -> Option<Order<'_>> {
        let (id, offset) = position.page_and_offset();
        self.page(id).order(offset)
    }

    /// The order's state and quantity, which are quicker to read than all of it.
    #[inline]
    pub fn units(&self, position: Position) -> Option<(State, u64)> {
        let (id, offset) = position.page_and_offset();
        self.page(id).units(offset)
    }

    /// The order's edits, oldest first.
    pub fn edits(&self, position: Position) -> impl Iterator<Item = Edit<'_>> {
        let (id, offset) = position.page_and_offset();
        self.page(id).edits(offset).into_iter().flat_map(|edits| edits.iter())
    }

    pub fn edit_count(&self, position: Position) -> usize {
        let (id, offset) = position.page_and_offset();
        self.page(id).edits(offset).map_or(0, |edits| edits.count.into())
    }

    pub fn cursor_of(&self, position: Position) -> u64 {
        let (id, offset) = position.page_and_offset();
        self.page(id).cursor(offset)
    }

    /// The inverse of `cursor_of`.
    pub fn position_at(&self, cursor: u64) -> Option<Position> {
        let ((tail, full), serial) = (self.parts(), cursor / PAGE_BYTES as u64);
        let id = if serial == tail.serial { tail.id } else { *full?.sequence.get(&serial)? };
        Some(Position::new(id, cursor as usize % PAGE_BYTES))
    }

    /// Greater than the cursor of every record so far, and no greater than that of any to come.
    pub fn end_cursor(&self) -> u64 {
        self.parts().0.end_cursor()
    }

    pub fn next_number(&self) -> u64 {
        self.parts().0.next_number()
    }

    /// Gives the next record this number, unless it would get a higher one.
    pub fn skip_to(&mut self, number: u64) {
        let Some(skipped @ 1..) = number.checked_sub(self.next_number()) else { return };
        let gap = NewRecord::gap(skipped);
        if !self.parts().0.has_room_for(&gap) {
            self.start_page();
        }
        if self.parts().0.is_empty() {
            self.parts_mut().0.serial = number;
        } else {
            self.append(&gap);
            self.parts_mut().0.count_removed();
        }
    }

    #[inline(always)]
    pub fn append(&mut self, record: &NewRecord) -> Position {
        let (tail, _) = self.parts_mut();
        if tail.has_capacity_for(record) { tail.append(record) } else { self.grow_and_append(record) }
    }

    #[cold]
    fn grow_and_append(&mut self, record: &NewRecord) -> Position {
        if !self.parts().0.has_room_for(record) {
            self.start_page();
        }
        let (tail, full) = self.parts_mut();
        tail.grow_and_append(record, full.is_none())
    }

    fn start_page(&mut self) {
        if let Pages::Tail(tail) = &mut self.0 {
            let mut full = FullPages::default();
            full.pages.insert(Page::default());
            self.0 = Pages::TailAndFull(Box::new((mem::take(tail), full)));
        }
        let (tail, Some(full)) = self.parts_mut() else { return };
        let next = Page::new(full.pages.insert(Page::default()) as u32, tail.next_number());
        let page = mem::replace(tail, next);
        let id = page.id;
        full.sequence.insert(page.serial, id);
        full.move_deadline(id, NEVER, page.earliest_ms);
        full.page_bytes += page.heap_bytes();
        full.pages[id as usize] = page;
    }

    /// Changes one record, and keeps up with what that does to its page.
    #[inline]
    fn change(&mut self, position: Position, change: impl FnOnce(&mut Page, usize)) {
        let (id, offset) = position.page_and_offset();
        let (tail, full) = self.parts_mut();
        let Some(full) = full.filter(|_| id != tail.id) else { return change(tail, offset) };
        let page = &mut full.pages[id as usize];
        let (old_ms, old_bytes) = (page.earliest_ms, page.heap_bytes());
        change(page, offset);
        let new_ms = page.earliest_ms;
        full.page_bytes = (full.page_bytes + page.heap_bytes()).saturating_sub(old_bytes);
        if new_ms != old_ms {
            full.move_deadline(id, old_ms, new_ms);
        }
    }

    pub fn set_standing(&mut self, position: Position, standing: Standing) {
        self.change(position, |page, offset| page.set_standing(offset, standing));
    }

    pub fn set_link(&mut self, position: Position, link: Link, target: Option<Position>) {
        self.change(position, |page, offset| page.set_link(offset, link, target));
    }

    pub fn set_units_slot(&mut self, position: Position, slot: u32) {
        self.change(position, |page, offset| page.set_units_slot(offset, slot));
    }

    /// Sets an order's quantity, and remembers the edit that led to it.
    pub fn edit(&mut self, position: Position, quantity: u64, edit: Option<&Edit>) {
        self.change(position, |page, offset| page.edit(offset, quantity, edit));
    }

    /// Removes a record that is not held.
    pub fn remove(&mut self, position: Position) {
        self.change(position, Page::remove);
        let (id, _) = position.page_and_offset();
        if !self.page(id).is_empty() {
            return;
        }
        let (tail, mut full) = self.parts_mut();
        if let Some(full) = full.as_mut().filter(|_| id != tail.id) {
            let page = full.pages.remove(id as usize);
            full.sequence.remove(&page.serial);
            full.page_bytes = full.page_bytes.saturating_sub(page.heap_bytes());
        }
        if tail.is_empty() && full.is_some_and(|full| !full.sequence.is_empty()) {
            *tail = Page::new(tail.id, tail.next_number());
        } else if tail.is_empty() {
            self.0 = Pages::Tail(Page::new(0, tail.next_number()));
        }
    }

    #[inline]
    pub fn earliest_deadline_ms(&self) -> u64 {
        let (tail, full) = self.parts();
        tail.earliest_ms.min(full.map_or(NEVER, |full| full.earliest_ms))
    }

    /// Gives holds whose deadline has come to `wants_more`, until it answers false.
    pub fn each_overdue(&self, now_ms: u64, mut wants_more: impl FnMut(Position) -> bool) {
        let (tail, full) = self.parts();
        let full = full.into_iter().flat_map(|full| &full.deadlines).map(|&(_, id)| self.page(id));
        let is_due = |page: &&Page| page.earliest_ms <= now_ms;
        for page in full.take_while(is_due).chain(Some(tail).filter(is_due)) {
            for Located { position, record, .. } in page.records_from(0) {
                if record.deadline_ms().is_some_and(|deadline_ms| deadline_ms <= now_ms)
                    && !wants_more(position)
                {
                    return;
                }
            }
        }
    }

    /// The records from the one numbered `first` on, with their numbers. Removed records are included, so
    /// that callers can bound their work.
    pub fn numbered_from(&self, first: u64) -> impl Iterator<Item = (u64, Located<'_>)> {
        let (tail, full) = self.parts();
        let full = full.filter(|_| first < tail.serial).into_iter().flat_map(move |full| {
            let serial = full.sequence.range(..=first).next_back().map_or(0, |(&serial, _)| serial);
            full.sequence.range(serial..)
        });
        let pages = full.map(|(_, &id)| self.page(id)).chain([tail]);
        pages.flat_map(Page::numbered_records).skip_while(move |&(number, _)| number < first)
    }

    /// The records from `cursor` on, removed ones too. The cursor is 0, or one that this log gave.
    pub fn resume(&self, cursor: u64) -> impl Iterator<Item = Located<'_>> {
        let (serial, offset) = (cursor / PAGE_BYTES as u64, cursor as usize % PAGE_BYTES);
        let (tail, full) = self.parts();
        let full = full.into_iter().flat_map(move |full| full.sequence.range(serial..));
        let pages = full.map(|(_, &id)| self.page(id)).chain(Some(tail).filter(|tail| tail.serial >= serial));
        pages.flat_map(move |page| page.records_from(if page.serial == serial { offset } else { 0 }))
    }

    pub fn heap_bytes(&self) -> usize {
        let of_full = |full: &FullPages| {
            // A tree's nodes are about half full.
            let trees = 2 * size_of::<(u64, u32)>() * (full.sequence.len() + full.deadlines.len());
            size_of::<(Page, FullPages)>() + full.page_bytes + full.pages.heap_bytes() + trees
        };
        let (tail, full) = self.parts();
        tail.heap_bytes() + full.map_or(0, of_full)
    }
}
