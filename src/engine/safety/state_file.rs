//! The layout of the file that outlives the process: numbers of eight bytes each, least significant first.
//!
//! The file is mapped, so storing a number takes no system call and survives a crash of the process.
//! Only `sync` makes it survive a power cut. Any content is valid, so a damaged file cannot cause a panic.

/// Where the file's bytes are.
pub trait Storage {
    fn bytes(&mut self) -> &mut [u8; FILE_BYTES];
    /// Waits until the disk has them.
    fn sync(&mut self);
}

/// For a server that cannot write to its folder.
pub struct InMemory(Box<[u8; FILE_BYTES]>);

impl Default for InMemory {
    fn default() -> Self {
        Self(vec![0; FILE_BYTES].try_into().expect("it has that length"))
    }
}

impl Storage for InMemory {
    fn bytes(&mut self) -> &mut [u8; FILE_BYTES] {
        &mut self.0
    }

    fn sync(&mut self) {}
}

/// The place of one number.
#[derive(Clone, Copy)]
pub(super) struct Field(usize);

/// A run of numbers.
#[derive(Clone, Copy)]
pub(super) struct Table {
    start: usize,
    pub len: usize,
}

impl Table {
    /// Any index will do, such as a hash.
    #[inline(always)]
    pub const fn at(self, index: usize) -> Field {
        Field(self.start + index % self.len)
    }

    pub fn fields(self) -> impl Iterator<Item = Field> {
        (self.start..self.start + self.len).map(Field)
    }
}

const fn table(start: usize, len: usize) -> Table {
    Table { start, len }
}

const MAGIC: Field = Field(0);
const MAGIC_VALUE: u64 = u64::from_le_bytes(*b"SECKILL3");
/// Tells a restart of the process from a restart of the machine.
pub(super) const BOOT_ID: Field = Field(1);
// These tables have a number for sales and one for locks.
/// How many writes there have ever been.
pub(super) const WRITES: Table = table(2, 2);
/// How many of them the snapshot has.
pub(super) const WRITES_IN_SNAPSHOT: Table = table(4, 2);
/// How many of them the AOF has, unless `AOF_HAS_ALL` is 1.
pub(super) const WRITES_IN_AOF: Table = table(6, 2);
/// 1 if a power cut now could lose some.
pub(super) const UNSYNCED: Table = table(8, 2);
pub(super) const SNAPSHOT_ID: Field = Field(10);
pub(super) const AOF_HAS_ALL: Field = Field(11);
/// The number of the AOF's last part, and a size that it has reached.
pub(super) const AOF_POSITION: Table = table(12, 2);
pub(super) const HIGHEST_FENCE: Field = Field(14);
pub(super) const LONGEST_TTL_MS: Field = Field(15);
/// Until when the locks in `LEASE_ENDS` are refused, and until when all are.
pub(super) const SOME_LOCKS_STOPPED_MS: Field = Field(16);
pub(super) const ALL_LOCKS_STOPPED_MS: Field = Field(17);
/// A set of flags, which `losses` defines.
pub(super) const LOSSES: Field = Field(18);
pub(super) const EVICTED_SALES: Field = Field(19);
pub(super) const SENTINELS: Field = Field(20);
/// Text: the address of each replica in step, and a newline.
const REPLICAS: Table = table(32, 480);
/// By the hash of a lock's name, when its longest lease ends.
pub(super) const LEASE_ENDS: Table = table(512, 8192);
/// A Bloom filter of the names of evicted sales.
pub(super) const EVICTED_NAMES: Table = table(8704, 4096);

pub const FILE_BYTES: usize = 8 * (EVICTED_NAMES.start + EVICTED_NAMES.len);

/// A key's hash, which is the same in every run and release: FNV-1a, mixed so that all its bits serve.
#[inline]
pub fn stable_hash(db: i32, name: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash = name.iter().fold(0xcbf2_9ce4_8422_2325 ^ ((db as u64) << 32), step);
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ (hash >> 29)
}

pub(super) struct StateFile(Box<dyn Storage>);

impl Default for StateFile {
    fn default() -> Self {
        Self(Box::<InMemory>::default())
    }
}

/// The numbers, for several reads and writes at the cost of one call to the storage.
pub(super) struct Numbers<'a>(&'a mut [[u8; 8]]);

impl Numbers<'_> {
    #[inline(always)]
    pub fn get(&self, Field(at): Field) -> u64 {
        u64::from_le_bytes(self.0[at])
    }

    #[inline(always)]
    pub fn set(&mut self, Field(at): Field, value: u64) {
        self.0[at] = value.to_le_bytes();
    }

    #[inline(always)]
    pub fn raise(&mut self, field: Field, value: u64) {
        self.set(field, self.get(field).max(value));
    }
}

impl StateFile {
    /// Anything but a file that an earlier run has left is wiped, and counts as a first start.
    pub fn open(storage: Box<dyn Storage>) -> Self {
        let mut file = Self(storage);
        if file.get(MAGIC) != MAGIC_VALUE {
            file.0.bytes().fill(0);
            file.set(MAGIC, MAGIC_VALUE);
        }
        file
    }

    /// Copies the content into `storage` and goes on there. Gives the old file.
    pub fn move_to(&mut self, mut storage: Box<dyn Storage>) -> Self {
        storage.bytes().copy_from_slice(self.0.bytes());
        storage.sync();
        Self(std::mem::replace(&mut self.0, storage))
    }

    #[inline(always)]
    pub fn numbers(&mut self) -> Numbers<'_> {
        Numbers(self.0.bytes().as_chunks_mut().0)
    }

    pub fn get(&mut self, field: Field) -> u64 {
        self.numbers().get(field)
    }

    #[inline(always)]
    pub fn set(&mut self, field: Field, value: u64) {
        self.numbers().set(field, value);
    }

    /// For a number that must survive a power cut.
    pub fn set_and_sync(&mut self, field: Field, value: u64) {
        if self.get(field) != value {
            self.set(field, value);
            self.sync();
        }
    }

    pub fn sync(&mut self) {
        self.0.sync();
    }

    fn replica_text(&mut self) -> &mut [u8] {
        &mut self.0.bytes()[8 * REPLICAS.start..][..8 * REPLICAS.len]
    }

    pub fn replicas(&mut self) -> Vec<String> {
        let text = self.replica_text().split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(text).lines().map(str::to_owned).collect()
    }

    /// Addresses that do not fit are cut off. Such a replica costs one grace after a restart.
    pub fn set_replicas<'a>(&mut self, addresses: impl Iterator<Item = &'a str>) {
        let mut text: Vec<u8> = addresses.flat_map(|address| address.bytes().chain([b'\n'])).collect();
        text.resize(8 * REPLICAS.len, 0);
        if *self.replica_text() != *text {
            self.replica_text().copy_from_slice(&text);
            self.sync();
        }
    }
}
