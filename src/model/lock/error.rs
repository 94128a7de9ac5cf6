//! Requests that are well formed, but wrong for the lock that they meet.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockError {
    TooManyEntries,
    EntryInOtherMode,
    KeepOnSharedEntry,
    /// The option that was used.
    PlainLock(&'static str),
}

impl LockError {
    pub fn cause(self) -> String {
        match self {
            Self::TooManyEntries => "ENTRY would be one too many: a lock has at most 1024 entries".into(),
            Self::EntryInOtherMode => {
                "the token has this ENTRY in the other mode: an entry is SHARED or not until it is unlocked"
                    .into()
            }
            Self::KeepOnSharedEntry => "KEEP cannot be used, because the entry is SHARED".into(),
            Self::PlainLock(option) => format!("{option} cannot be used, because key is a plain string lock"),
        }
    }
}
