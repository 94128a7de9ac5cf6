//! The state file as the kernel has it, and as the disk has it.

use std::cell::RefCell;
use std::rc::Rc;

use crate::engine::safety::state_file::{FILE_BYTES, InMemory, Storage};

const PAGE_BYTES: usize = 4096;

struct Copies {
    cached: Vec<u8>,
    synced: Vec<u8>,
}

#[derive(Clone)]
pub struct Disk(Rc<RefCell<Copies>>);

/// The file while a process has it mapped.
struct Mapping(InMemory, Disk);

impl Default for Disk {
    fn default() -> Self {
        Self(Rc::new(Copies { cached: vec![0; FILE_BYTES], synced: vec![0; FILE_BYTES] }.into()))
    }
}

impl Disk {
    pub fn map(&self) -> Box<dyn Storage> {
        let mut memory = InMemory::default();
        memory.bytes().copy_from_slice(&self.0.borrow().cached);
        Box::new(Mapping(memory, self.clone()))
    }

    /// Each page that was not synced may or may not have reached the disk.
    pub fn cut_power(&self, random: &mut fastrand::Rng) {
        let Copies { cached, synced } = &mut *self.0.borrow_mut();
        for (cached, synced) in cached.chunks_mut(PAGE_BYTES).zip(synced.chunks_mut(PAGE_BYTES)) {
            if random.bool() { cached.copy_from_slice(synced) } else { synced.copy_from_slice(cached) }
        }
    }
}

impl Storage for Mapping {
    fn bytes(&mut self) -> &mut [u8; FILE_BYTES] {
        self.0.bytes()
    }

    fn sync(&mut self) {
        self.1.0.borrow_mut().synced.copy_from_slice(self.0.bytes());
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.1.0.borrow_mut().cached.copy_from_slice(self.0.bytes());
    }
}
