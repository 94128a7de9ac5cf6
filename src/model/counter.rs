//! Stock kept in a plain integer string.

use super::error::RequestError;
use super::status::Status;
use crate::codec::limits::MAX_UNITS;

/// Reads exactly what `DECRBY` reads, since that is what replicas run: no `+`, spaces or leading zeros.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    if let [digit @ b'0'..=b'9'] = text {
        return Some(i64::from(digit - b'0'));
    }
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 19 {
        return None;
    }
    // Nineteen digits cannot overflow this.
    let size = digits.iter().try_fold(0_u64, |size, digit| {
        digit.is_ascii_digit().then(|| size.wrapping_mul(10).wrapping_add(u64::from(digit & 0xf)))
    })?;
    if digits.len() == text.len() { i64::try_from(size).ok() } else { 0_i64.checked_sub_unsigned(size) }
}

/// A counter that other commands drove below zero is valid, and sold out.
pub fn read(text: &[u8]) -> Result<i64, RequestError> {
    match parse_integer(text) {
        None => Err(RequestError::NotAnInteger),
        Some(available) if available > MAX_UNITS as i64 => Err(RequestError::CounterTooLarge),
        Some(available) => Ok(available),
    }
}

pub fn decide(available: i64, quantity: u64, holds_lock: bool) -> Status {
    if !holds_lock {
        Status::NotOwner
    } else if available < quantity as i64 {
        Status::SoldOut
    } else {
        Status::Ok
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_read_as_redis_reads_them() {
        for number in [0, 1, -1, 50, i64::MAX, i64::MIN] {
            assert_eq!(parse_integer(number.to_string().as_bytes()), Some(number));
        }
        for text in ["", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "\"50\"", "1\0", "9223372036854775808"] {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text:?}");
        }
    }
}
