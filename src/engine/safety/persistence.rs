//! How many writes there have been, and how many of them a restart would find.

use super::state_file::{
    AOF_HAS_ALL, AOF_POSITION, BOOT_ID, SNAPSHOT_ID, StateFile, UNSYNCED, WRITES, WRITES_IN_AOF,
    WRITES_IN_SNAPSHOT,
};
use crate::engine::host::{AofMode, Host};

/// What a write changes. Counters count as sales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Sales,
    Locks,
}

const SUBJECTS: [usize; 2] = [Subject::Sales as usize, Subject::Locks as usize];

/// What a server finds when the module is loaded, before it reads its data.
#[derive(Clone, Copy)]
pub struct Start {
    /// False for `MODULE LOAD` on a running server.
    pub is_start_up: bool,
    pub boot_id: u64,
    /// Identifies the RDB file's content, and is 0 if there is none.
    pub snapshot_id: u64,
    /// Where the AOF ends, if the server will load that and not the snapshot.
    pub aof_position: Option<[u64; 2]>,
}

/// Why writes may be missing from what a server loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    MachineWentDown,
    OtherData,
    NotInSnapshot,
    NotInAof,
    Reloaded,
}

impl Loss {
    pub fn cause(self) -> &'static str {
        match self {
            Self::MachineWentDown => "the machine went down, and appendfsync was not always",
            Self::OtherData => "it started on other data than it had saved",
            Self::NotInSnapshot => "it stopped with writes that its snapshot does not have",
            Self::NotInAof => "it stopped with writes that its AOF may not have",
            Self::Reloaded => "it loaded a snapshot that does not have them",
        }
    }
}

#[derive(Default)]
pub struct Persistence {
    /// The file has these too, but a forked child that saves needs them as they were at the fork.
    writes: [u64; 2],
    /// Whether the next write can be counted without a look at the AOF or a sync.
    is_prepared: [bool; 2],
    mode: AofMode,
    /// Replies may be ahead of an AOF that is on, until the server says that it has written everything.
    pub is_aof_behind: bool,
    has_aof_grown: bool,
    /// The counts when the AOF was last seen to have every write.
    writes_seen_in_aof: [u64; 2],
    /// Whether the last loading brought any value.
    has_loaded: [bool; 2],
    pub is_loading: bool,
}

impl Persistence {
    /// Gives what each subject has lost, and then takes the data that is loaded as all that there is.
    pub fn start(&mut self, file: &mut StateFile, start: &Start) -> [Option<Loss>; 2] {
        let losses = SUBJECTS.map(|subject| find_loss(file, start, subject).filter(|_| start.is_start_up));
        let writes = SUBJECTS.map(|subject| file.get(WRITES.at(subject)));
        *self = Self { writes, writes_seen_in_aof: writes, ..Self::default() };
        file.set(BOOT_ID, start.boot_id);
        match start.aof_position {
            Some(position) => {
                file.set(AOF_HAS_ALL, 1);
                set_aof_position(file, position);
            }
            None => {
                mark_aof_as_behind(file, writes);
                self.note_snapshot(file, start.snapshot_id);
            }
        }
        losses
    }

    #[inline(always)]
    pub fn count_write(&mut self, file: &mut StateFile, host: &mut impl Host, subject: Subject) {
        let subject = subject as usize;
        if self.is_prepared[subject] || self.prepare(file, host, subject) {
            self.writes[subject] = self.writes[subject].wrapping_add(1);
            file.set(WRITES.at(subject), self.writes[subject]);
        }
    }

    /// False while loading, which only repeats writes that were counted.
    #[cold]
    fn prepare(&mut self, file: &mut StateFile, host: &mut impl Host, subject: usize) -> bool {
        if self.is_loading {
            self.has_loaded[subject] = true;
            return false;
        }
        if self.mode != AofMode::Synced {
            file.set_and_sync(UNSYNCED.at(subject), 1);
        }
        if matches!(self.mode, AofMode::MayBePutOff | AofMode::AfterReplies) {
            host.report_wakes();
            // While an fsync runs, the server puts off writing the AOF and sends the replies all the same.
            self.is_aof_behind |=
                self.mode == AofMode::AfterReplies || self.is_prepared == [false; 2] && host.is_aof_syncing();
            if self.is_aof_behind {
                mark_aof_as_behind(file, self.writes);
            }
        }
        (self.is_prepared[subject], self.has_aof_grown) = (true, true);
        true
    }

    /// A turn of the event loop begins, so the server has written the AOF unless it put that off.
    pub fn begin_turn(&mut self, file: &mut StateFile, host: &mut impl Host) {
        // With I/O threads a turn can run commands after it has written the AOF. Asking takes time, so it
        // waits for a turn without writes.
        let is_too_soon = self.mode == AofMode::AfterReplies && self.is_prepared != [false; 2];
        if self.mode != AofMode::Off {
            self.is_prepared = [false; 2];
        }
        if !is_too_soon {
            self.look_at_aof(file, host);
        }
    }

    fn look_at_aof(&mut self, file: &mut StateFile, host: &mut impl Host) {
        if self.is_aof_behind && !self.is_loading && host.is_aof_written() {
            (self.is_aof_behind, self.is_prepared) = (false, [false; 2]);
            file.set(AOF_HAS_ALL, 1);
            if self.mode == AofMode::Synced {
                file.sync();
            }
        }
    }

    /// Follows the AOF as it is switched on or off, and as it grows.
    pub fn follow_aof(&mut self, file: &mut StateFile, host: &mut impl Host) {
        let mode = host.aof_mode();
        if mode != self.mode {
            if mode == AofMode::Off {
                mark_aof_as_behind(file, self.writes);
            }
            self.is_aof_behind = mode != AofMode::Off && file.get(AOF_HAS_ALL) == 0;
            (self.mode, self.is_prepared, self.has_aof_grown) = (mode, [false; 2], true);
        }
        self.look_at_aof(file, host);
        if mode != AofMode::Off && self.is_prepared != [false; 2] {
            // The next turn has to begin with `begin_turn`.
            host.report_wakes();
        }
        if mode != AofMode::Off && !self.is_loading && self.has_aof_grown {
            self.measure_aof(file, host);
        }
    }

    fn measure_aof(&mut self, file: &mut StateFile, host: &mut impl Host) {
        let is_written = host.is_aof_written();
        if is_written {
            self.writes_seen_in_aof = self.writes;
        } else if host.has_aof_failed() {
            // The server has sent the replies of the writes that its disk refused.
            self.is_aof_behind = true;
            mark_aof_as_behind(file, self.writes_seen_in_aof);
        }
        // There is none to be found before the server has made it, or after `CONFIG SET dir`.
        let position = Some(host.aof_position()).filter(|&position| position != [0, 0]);
        position.inspect(|&position| set_aof_position(file, position));
        // A write of this turn is not in the file yet, so look once more.
        self.has_aof_grown = !is_written || position.is_none();
    }

    pub fn set_loading(&mut self, is_loading: bool) {
        // Loading may cut a torn command off the AOF.
        (self.is_loading, self.is_prepared, self.has_aof_grown) = (is_loading, [false; 2], true);
        if is_loading {
            self.has_loaded = [false; 2];
        }
    }

    /// A primary's full copy counts as a write, so whatever this server saved before is out of date.
    pub fn note_full_copy(&mut self, file: &mut StateFile, host: &mut impl Host, snapshot_id: u64) {
        self.follow_aof(file, host);
        let has_written = self.writes != [0; 2];
        for subject in [Subject::Sales, Subject::Locks] {
            if has_written || self.has_loaded[subject as usize] {
                self.count_write(file, host, subject);
            }
        }
        // A copy that came through the disk has replaced the snapshot.
        if snapshot_id != 0 && snapshot_id != file.get(SNAPSHOT_ID) {
            self.note_snapshot(file, snapshot_id);
        }
    }

    /// Gives what each subject loses when the running server loads this snapshot, and takes that as all.
    pub fn go_back(&self, file: &mut StateFile, snapshot_id: u64) -> [Option<Loss>; 2] {
        let start = Start { is_start_up: false, boot_id: file.get(BOOT_ID), snapshot_id, aof_position: None };
        let losses = SUBJECTS.map(|subject| find_loss(file, &start, subject).and(Some(Loss::Reloaded)));
        self.note_snapshot(file, snapshot_id);
        losses
    }

    /// A snapshot with every write so far is in place.
    pub fn note_snapshot(&self, file: &mut StateFile, snapshot_id: u64) {
        SUBJECTS
            .into_iter()
            .for_each(|subject| file.set(WRITES_IN_SNAPSHOT.at(subject), self.writes[subject]));
        file.set(SNAPSHOT_ID, snapshot_id);
    }

    /// The server is stopping, and has synced whatever it saves.
    pub fn shut_down(&mut self, file: &mut StateFile, host: &mut impl Host) {
        self.has_aof_grown = true;
        self.follow_aof(file, host);
        UNSYNCED.fields().for_each(|field| file.set(field, 0));
        file.sync();
    }

    /// Makes a server that starts on a file which was left behind count the later writes as lost.
    pub fn abandon(&self, mut file: StateFile) {
        for subject in SUBJECTS.into_iter().filter(|&subject| self.writes[subject] != 0) {
            file.set(WRITES.at(subject), self.writes[subject].wrapping_add(1));
        }
    }
}

/// From here on the AOF is known to have only that many writes.
fn mark_aof_as_behind(file: &mut StateFile, writes: [u64; 2]) {
    if file.get(AOF_HAS_ALL) != 0 {
        WRITES_IN_AOF.fields().zip(writes).for_each(|(field, count)| file.set(field, count));
        file.set(AOF_HAS_ALL, 0);
    }
}

fn set_aof_position(file: &mut StateFile, position: [u64; 2]) {
    // The size is cleared first, so that a crash in between leaves a position that the AOF has reached.
    file.set(AOF_POSITION.at(1), 0);
    AOF_POSITION.fields().zip(position).for_each(|(field, value)| file.set(field, value));
}

fn find_loss(file: &mut StateFile, start: &Start, subject: usize) -> Option<Loss> {
    let file = file.numbers();
    let writes = file.get(WRITES.at(subject));
    if file.get(BOOT_ID) != start.boot_id && file.get(UNSYNCED.at(subject)) != 0 {
        return Some(Loss::MachineWentDown);
    }
    match start.aof_position {
        _ if writes == 0 => None,
        Some(position) if position < [0, 1].map(|part| file.get(AOF_POSITION.at(part))) => {
            Some(Loss::OtherData)
        }
        Some(_) if file.get(AOF_HAS_ALL) != 0 || file.get(WRITES_IN_AOF.at(subject)) == writes => None,
        Some(_) => Some(Loss::NotInAof),
        None if file.get(SNAPSHOT_ID) != start.snapshot_id => Some(Loss::OtherData),
        None => (file.get(WRITES_IN_SNAPSHOT.at(subject)) != writes).then_some(Loss::NotInSnapshot),
    }
}
