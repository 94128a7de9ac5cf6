//! The state file on the disk, and the identity of the server's own files beside it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use memmap2::MmapMut;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;

use crate::engine::safety::state_file::{FILE_BYTES, Storage, stable_hash};

pub struct MappedFile {
    map: MmapMut,
    /// Closing it would end the lock.
    _locked: File,
}

impl MappedFile {
    /// A file of another size is replaced. It fails with `WouldBlock` if another server has the file.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        // Unlike `File::try_lock`, this lock is not passed to a saving child, which can outlive its server.
        if fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK) {
            return Err(Errno::WOULDBLOCK.into());
        }
        if file.metadata()?.len() != FILE_BYTES as u64 {
            // Real zeros, since a store into a hole of a full disk would kill the process.
            file.set_len(0)?;
            file.write_all(&vec![0; FILE_BYTES])?;
            file.sync_all()?;
            File::open(path.parent().unwrap_or(path))?.sync_all()?;
        }
        // SAFETY: the file is this server's own, by its lock. Only the server's saving child also writes to
        // it, and only numbers that this process reads at start-up alone.
        unsafe { MmapMut::map_mut(&file) }.map(|map| Self { map, _locked: file })
    }
}

impl Storage for MappedFile {
    fn bytes(&mut self) -> &mut [u8; FILE_BYTES] {
        self.map.first_chunk_mut().expect("the file has that size")
    }

    fn sync(&mut self) {
        if let Err(cause) = self.map.flush() {
            super::log::warn(&format!("Could not sync the state file: {cause}"));
        }
    }
}

/// Changes whenever the machine starts. 0 on a system that does not tell.
pub fn boot_id() -> u64 {
    fs::read("/proc/sys/kernel/random/boot_id").map_or(0, |id| stable_hash(0, &id))
}

/// Stands for an RDB file's content, and so survives a move: its start has the time, and its end a checksum.
/// 0 if there is no file.
pub fn snapshot_id(path: &Path) -> u64 {
    let read = || {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let part = size.min(256);
        let mut sample = vec![0; 2 * part as usize];
        let (start, end) = sample.split_at_mut(part as usize);
        file.read_exact_at(start, 0)?;
        file.read_exact_at(end, size - part)?;
        io::Result::Ok((stable_hash(0, &sample) ^ size) | 1)
    };
    read().unwrap_or(0)
}

/// Changes whenever the file is replaced, even by one with the same content.
pub fn version_of(path: &Path) -> Option<(u64, i64, i64)> {
    fs::metadata(path).ok().map(|file| (file.ino(), file.mtime(), file.mtime_nsec()))
}

/// The number of the AOF's last part and its size, or zeros if there is no AOF.
pub fn aof_position(manifest: &Path) -> [u64; 2] {
    let text = fs::read_to_string(manifest).unwrap_or_default();
    let Some(number) = last_part(&text) else { return [0, 0] };
    let part = PathBuf::from(format!("{}.{number}.incr.aof", manifest.with_extension("").display()));
    [number, fs::metadata(part).map_or(0, |part| part.len())]
}

/// A line is `file NAME seq NUMBER type i`, and perhaps more. Only the name can hold spaces.
fn last_part(manifest: &str) -> Option<u64> {
    let number_in = |line: &str| {
        let (number, rest) = line.rsplit_once(" seq ")?.1.split_once(' ')?;
        number.parse().ok().filter(|_| rest.starts_with("type i"))
    };
    manifest.lines().filter_map(number_in).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_part_is_the_newest_one_that_is_appended_to() {
        let manifest = "file a.9.base.rdb seq 9 type b\nfile a.2.incr.aof seq 2 type i\n\
                        file \"a seq 7 b.3.incr.aof\" seq 3 type i startoffset 0\n";
        assert_eq!((last_part(manifest), last_part("")), (Some(3), None));
    }
}
