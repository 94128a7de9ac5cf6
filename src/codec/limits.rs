//! The bounds on what users send, which stored data obeys too.

/// The length of tokens, entry names, and the ids of orders, buyers and restocks.
pub const MAX_ID_BYTES: usize = 256;

/// Stock and quantities. Lua and JavaScript count exactly up to here.
pub const MAX_UNITS: u64 = (1 << 53) - 1;

/// Ten years.
pub const MAX_DURATION_MS: u64 = 3650 * 24 * 60 * 60 * 1000;

/// The last millisecond of the year 9999.
pub const MAX_TIME_MS: u64 = 253_402_300_799_999;

pub const MAX_LOCK_ENTRIES: usize = 1024;

pub const MAX_LOCK_HOLDERS: usize = 65_536;

pub const MAX_CART_LINES: usize = 128;

pub const MAX_BATCH_PURCHASES: usize = 1024;

pub const MAX_STOCK_KEYS: usize = 1024;

/// The length of a purchase's `DATA`.
pub const MAX_DATA_BYTES: usize = 1024;

/// The most units that one order may wait for.
pub const MAX_QUEUED_QUANTITY: u64 = 65_536;

/// The amendments of one order.
pub const MAX_AMENDMENTS: usize = 1024;

/// The amendments of one order, counting partial refunds. It is higher, so that an order which has had all its
/// other amendments can still be refunded in part.
pub const MAX_AMENDMENTS_WITH_REFUNDS: usize = 2 * MAX_AMENDMENTS;

/// How many orders and restocks one sale can store in its lifetime.
pub const MAX_RECORD_NUMBER: u64 = 1 << 50;

/// The seats or codes of one sale.
pub const MAX_NAMED_UNITS: u64 = 10_000_000;

/// The seats or codes of one `ADDUNITS`.
pub const MAX_ROW_UNITS: u64 = 4096;

/// The seats or codes of one order.
pub const MAX_ORDER_UNITS: u64 = 1024;

pub const MAX_UNIT_NAME_BYTES: usize = 128;

/// How many of a buyer's orders are listed.
pub const MAX_BUYER_ORDERS: usize = 100;

/// The time of something that is not due at all.
pub const NEVER: u64 = u64::MAX;
