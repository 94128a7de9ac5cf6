//! Values addressed by small numbers, which are reused.

use std::collections::BTreeSet;
use std::mem;
use std::ops::{Index, IndexMut};

const CHUNK: usize = 256;

/// A vacant place holds `T::default()`.
#[derive(Clone, Default)]
pub struct Slab<T> {
    chunks: Vec<Chunk<T>>,
    with_room: BTreeSet<usize>,
}

#[derive(Clone, Default)]
struct Chunk<T> {
    items: Vec<T>,
    vacant: Vec<u8>,
}

impl<T: Default> Slab<T> {
    /// Fills the lowest chunk that has room, so that numbers stay small and the high chunks empty.
    pub fn insert(&mut self, item: T) -> usize {
        let number = self.with_room.first().copied().unwrap_or(self.chunks.len());
        if number == self.chunks.len() {
            push_sparingly(&mut self.chunks, Chunk::default());
            self.with_room.insert(number);
        }
        let chunk = &mut self.chunks[number];
        let place = chunk.vacant.pop().map_or(chunk.items.len(), usize::from);
        match chunk.items.get_mut(place) {
            Some(vacant) => *vacant = item,
            None => push_sparingly(&mut chunk.items, item),
        }
        if chunk.items.len() == CHUNK && chunk.vacant.is_empty() {
            self.with_room.remove(&number);
        }
        number * CHUNK + place
    }

    pub fn remove(&mut self, id: usize) -> T {
        let item = mem::take(&mut self[id]);
        let chunk = &mut self.chunks[id / CHUNK];
        chunk.vacant.push((id % CHUNK) as u8);
        if chunk.vacant.len() == chunk.items.len() {
            *chunk = Chunk::default();
        }
        self.with_room.insert(id / CHUNK);
        item
    }

    /// Every place from `start` on, vacant ones too.
    pub fn places_from(&self, start: usize) -> impl Iterator<Item = (usize, &T)> {
        let chunks = self.chunks.iter().enumerate().skip(start / CHUNK);
        chunks.flat_map(move |(number, chunk)| {
            let first = start.max(number * CHUNK);
            (first..).zip(chunk.items.get(first % CHUNK..).unwrap_or_default())
        })
    }

    pub fn heap_bytes(&self) -> usize {
        let of_chunk = |chunk: &Chunk<T>| chunk.items.capacity() * size_of::<T>() + chunk.vacant.capacity();
        // The least that a tree takes.
        let with_room = 12 * size_of::<usize>();
        with_room
            + self.chunks.capacity() * size_of::<Chunk<T>>()
            + self.chunks.iter().map(of_chunk).sum::<usize>()
    }
}

/// A vector's first allocation is otherwise for four items, and most slabs hold one or two.
fn push_sparingly<T>(items: &mut Vec<T>, item: T) {
    if items.len() < 2 {
        items.reserve_exact(1);
    }
    items.push(item);
}

impl<T> Index<usize> for Slab<T> {
    type Output = T;

    fn index(&self, id: usize) -> &T {
        &self.chunks[id / CHUNK].items[id % CHUNK]
    }
}

impl<T> IndexMut<usize> for Slab<T> {
    fn index_mut(&mut self, id: usize) -> &mut T {
        &mut self.chunks[id / CHUNK].items[id % CHUNK]
    }
}
