//! Each unit's name, and the way from a name back to its unit. The ids of rows are kept in the same way.
//!
//! Everything grows by small pages, so adding a unit never copies much.

use crate::model::sale::store::index::{Hashed, Index};

const PAGE_BYTES: usize = 4096;
const ADDRESSES_IN_CHUNK: usize = 1024;

#[derive(Clone)]
pub struct Names {
    /// Each name follows a byte with its length, less one.
    pages: Vec<Vec<u8>>,
    /// Where each unit's name is, counted in bytes from the start of the first page.
    addresses: Vec<Vec<u32>>,
    numbers: Index,
}

impl Default for Names {
    fn default() -> Self {
        Self { pages: Vec::new(), addresses: Vec::new(), numbers: Index::compact() }
    }
}

impl Names {
    pub fn len(&self) -> u32 {
        self.numbers.len() as u32
    }

    #[inline]
    pub fn get(&self, unit: u32) -> &[u8] {
        let unit = unit as usize;
        let address = self.addresses[unit / ADDRESSES_IN_CHUNK][unit % ADDRESSES_IN_CHUNK] as usize;
        let entry = &self.pages[address / PAGE_BYTES][address % PAGE_BYTES..];
        &entry[1..][..=usize::from(entry[0])]
    }

    pub fn find(&self, name: &[u8]) -> Option<u32> {
        let (found, _) = self.numbers.search(Hashed::of(name), |unit| self.get(unit as u32) == name);
        found.map(|unit| unit as u32)
    }

    /// `name` must be new, and 1 to 256 bytes long.
    pub fn push(&mut self, name: &[u8]) {
        let (unit, (_, spot)) = (self.len(), self.numbers.search(Hashed::of(name), |_| false));
        self.numbers.insert(spot, unit.into());

        let (page_number, page) = chunk_with_room(&mut self.pages, 1 + name.len(), PAGE_BYTES);
        let address = page_number * PAGE_BYTES + page.len();
        page.push((name.len() - 1) as u8);
        page.extend_from_slice(name);
        chunk_with_room(&mut self.addresses, 1, ADDRESSES_IN_CHUNK).1.push(address as u32);
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub fn heap_bytes(&self) -> usize {
        chunk_bytes(&self.pages) + chunk_bytes(&self.addresses) + self.numbers.heap_bytes()
    }
}

/// The last chunk and its number, after making room in it for `wanted` more items. Only the first chunk
/// starts small, so that a small sale stays small.
fn chunk_with_room<T>(chunks: &mut Vec<Vec<T>>, wanted: usize, chunk_size: usize) -> (usize, &mut Vec<T>) {
    if chunks.last().is_none_or(|chunk| chunk.len() + wanted > chunk_size) {
        chunks.push(Vec::with_capacity(if chunks.is_empty() { 0 } else { chunk_size }));
    }
    let number = chunks.len() - 1;
    let chunk = &mut chunks[number];
    chunk.reserve_exact((chunk.len() + wanted).next_power_of_two() - chunk.len());
    (number, chunk)
}

fn chunk_bytes<T>(chunks: &Vec<Vec<T>>) -> usize {
    let items: usize = chunks.iter().map(Vec::capacity).sum();
    chunks.capacity() * size_of::<Vec<T>>() + items * size_of::<T>()
}
