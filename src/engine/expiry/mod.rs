//! Timed work in stored values: which sales and shared locks have some, and where they are.
//!
//! After a write or a load, `Tracking::follow` asks the value when it next has work, such as a hold to expire.
//! If it has any, the value becomes *tracked*: it gets a serial number, and `tracking` notes its key and schedules
//! a task. That task, in `engine/due_work.rs`, opens the key, does one batch, and schedules the next. A value
//! with no work left is no longer tracked.
//!
//! The noted key is only a *hint*, because the server does not tell a module where `RENAME`, `MOVE` or `SWAPDB`
//! puts a value. When a task finds another serial number in the key, or none, the value was deleted or moved. A
//! deleted value reports its serial number as it is freed, and its hint is dropped. Any other is *missing*, and
//! `search` looks for it.
//!
//! A sale whose stream is gone keeps its events, and `awaited_streams` polls for the stream's return.

mod awaited_streams;
pub mod search;
pub mod tracking;
