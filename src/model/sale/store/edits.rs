//! The edits of one page's orders. They lie beside the page, because a record cannot grow.

use std::iter;

use super::allocation::size_for;
use crate::codec::wire::Reader;
use crate::model::sale::order::Edit;

/// An edit's other parts: the id's length, the delta and a flag.
const MAX_BYTES_BESIDE_ID: usize = 2 + 8 + 1;

#[derive(Clone, Default)]
pub struct PageEdits {
    /// By offset.
    orders: Vec<OrderEdits>,
    encoded_bytes: usize,
}

#[derive(Clone, Default)]
pub struct OrderEdits {
    offset: u16,
    pub count: u16,
    pub quantity: u64,
    encoded: Vec<u8>,
}

impl OrderEdits {
    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = Edit<'_>> {
        let mut rest = Reader(&self.encoded);
        iter::from_fn(move || Edit::read(&mut rest).ok())
    }
}

impl PageEdits {
    fn search(&self, offset: usize) -> Result<usize, usize> {
        self.orders.binary_search_by_key(&offset, |order| order.offset.into())
    }

    pub fn get(&self, offset: usize) -> Option<&OrderEdits> {
        self.search(offset).ok().map(|at| &self.orders[at])
    }

    pub fn set(&mut self, offset: usize, quantity: u64, edit: Option<&Edit>) {
        let at = self.search(offset).unwrap_or_else(|at| {
            self.orders.insert(at, OrderEdits { offset: offset as u16, ..OrderEdits::default() });
            at
        });
        let order = &mut self.orders[at];
        order.quantity = quantity;
        if let Some(edit) = edit {
            let (length, old_bytes) = (order.encoded.len(), order.encoded.capacity());
            let most = edit.id.len() + MAX_BYTES_BESIDE_ID + edit.swap.map_or(0, |digest| digest.len());
            order.encoded.reserve_exact(size_for(length + most) - length);
            edit.write(&mut order.encoded);
            self.encoded_bytes += order.encoded.capacity() - old_bytes;
            order.count += 1;
        }
    }

    pub fn remove(&mut self, offset: usize) {
        if let Ok(at) = self.search(offset) {
            self.encoded_bytes -= self.orders.remove(at).encoded.capacity();
        }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.orders.capacity() * size_of::<OrderEdits>() + self.encoded_bytes
    }
}
