//! Reading a time: Unix milliseconds, or an RFC 3339 date with an offset.

use jiff::civil;
use jiff::fmt::temporal::Pieces;

use crate::codec::limits::MAX_TIME_MS;
use crate::engine::reply::MAX_SHOWN_BYTES;
use crate::model::counter::parse_integer;

/// Below this, a time was almost surely meant as Unix seconds: as milliseconds it is before 1974.
const SMALLEST_TIME_MS: i64 = 100_000_000_000;

/// 0 stands for none. An error is the end of a sentence about the text.
pub fn parse_time_ms(text: &[u8]) -> Result<u64, &'static str> {
    const PAST_9999: &str = "is past the year 9999: a time is Unix milliseconds";
    let time_ms = match parse_integer(text) {
        Some(0) => return Ok(0),
        Some(1..SMALLEST_TIME_MS) => return Err("looks like Unix seconds: a time is Unix milliseconds"),
        Some(time_ms) => time_ms,
        None if matches!(text, [b'1'..=b'9', ..]) && text.iter().all(u8::is_ascii_digit) => {
            return Err(PAST_9999);
        }
        None => parse_date_ms(text)?,
    };
    match u64::try_from(time_ms) {
        Ok(time_ms @ 1..=MAX_TIME_MS) => Ok(time_ms),
        Ok(0) | Err(_) => Err("is not after the start of 1970"),
        Ok(_) => Err(PAST_9999),
    }
}

fn parse_date_ms(text: &[u8]) -> Result<i64, &'static str> {
    const NOT_A_TIME: &str =
        "is neither Unix milliseconds nor an RFC 3339 date such as 2026-11-11T00:00:00+08:00";
    let pieces =
        Some(text).filter(|text| text.len() <= MAX_SHOWN_BYTES).and_then(|text| Pieces::parse(text).ok());
    let pieces = pieces.ok_or(NOT_A_TIME)?;
    let (Some(time), Some(offset)) = (pieces.time(), pieces.to_numeric_offset()) else {
        return Err("has no offset: give the time of day and end with Z or an offset such as +08:00");
    };
    let local = pieces.date().to_datetime(time).duration_since(civil::date(1970, 1, 1).at(0, 0, 0, 0));
    Ok(local.as_millis() as i64 - i64::from(offset.seconds()) * 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_milliseconds_or_dates_with_an_offset() {
        for (text, time_ms) in [
            ("0", 0),
            ("100000000000", 100_000_000_000),
            ("2026-11-11T00:00:00+08:00", 1_794_326_400_000),
            ("2026-11-10t16:00:00.2509z", 1_794_326_400_250),
            ("2026-11-10 11:00:00-05:00", 1_794_326_400_000),
            ("9999-12-31T23:59:59.999Z", MAX_TIME_MS),
        ] {
            assert_eq!(parse_time_ms(text.as_bytes()), Ok(time_ms), "{text}");
        }
    }

    #[test]
    fn a_wrong_time_is_told_why() {
        for (text, cause) in [
            ("1794326400", "seconds"),
            ("99999999999", "seconds"),
            ("253402300800000", "9999"),
            ("99999999999999999999999", "9999"),
            ("9999-12-31T23:59:59-01:00", "9999"),
            ("-1", "1970"),
            ("1970-01-01T00:00:00Z", "1970"),
            ("2026-11-11T00:00:00", "no offset"),
            ("2026-11-11", "no offset"),
            ("2026-02-30T00:00:00Z", "neither"),
            ("", "neither"),
        ] {
            assert!(parse_time_ms(text.as_bytes()).unwrap_err().contains(cause), "{text}");
        }
    }
}
