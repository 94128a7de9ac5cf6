//! The server's clock: the wall clock by which its keys expire.

use std::time::{SystemTime, UNIX_EPOCH};

#[inline]
pub fn now_us() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_secs() * 1_000_000 + u64::from(since_epoch.subsec_micros())
}

#[inline]
pub fn now_ms() -> u64 {
    now_us() / 1000
}
