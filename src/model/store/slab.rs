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
            self.chunks.push(Chunk::default());
            self.with_room.insert(number);
        }
        let chunk = &mut self.chunks[number];
        let place = chunk.vacant.pop().map_or(chunk.items.len(), usize::from);
        match chunk.items.get_mut(place) {
            Some(vacant) => *vacant = item,
            None => chunk.items.push(item),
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
        chunks
            .flat_map(|(number, chunk)| (number * CHUNK..).zip(&chunk.items))
            .skip_while(move |(id, _)| *id < start)
    }

    pub fn heap_bytes(&self) -> usize {
        let of_chunk = |chunk: &Chunk<T>| chunk.items.capacity() * size_of::<T>() + chunk.vacant.capacity();
        self.chunks.capacity() * size_of::<Chunk<T>>() + self.chunks.iter().map(of_chunk).sum::<usize>()
    }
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
