//! Reading arguments. Every error names the argument and the cause.

use std::fmt::Display;

use jiff::civil;
use jiff::fmt::temporal::Pieces;

use crate::model::counter::parse_integer;
use crate::model::limits::{MAX_DURATION_MS, MAX_ID_BYTES, MAX_TIME_MS, MAX_UNITS};
use crate::server::Error;

/// Below this, a time was almost surely meant as Unix seconds: as milliseconds it is before 1974.
const SMALLEST_TIME_MS: i64 = 100_000_000_000;
/// No date is longer, and an error repeats no more of an argument.
const MAX_SHOWN_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Token,
    Block,
    Watchdog,
    Entry,
    Buyer,
    Order,
    Hold,
    Lock,
    Limit,
    Start,
    End,
    Retain,
    Stream,
    Pause,
    Resume,
    Count,
    State,
}

impl Keyword {
    #[inline(always)]
    fn word(self) -> &'static str {
        match self {
            Self::Token => "TOKEN",
            Self::Block => "BLOCK",
            Self::Watchdog => "WATCHDOG",
            Self::Entry => "ENTRY",
            Self::Buyer => "BUYER",
            Self::Order => "ORDER",
            Self::Hold => "HOLD",
            Self::Lock => "LOCK",
            Self::Limit => "LIMIT",
            Self::Start => "START",
            Self::End => "END",
            Self::Retain => "RETAIN",
            Self::Stream => "STREAM",
            Self::Pause => "PAUSE",
            Self::Resume => "RESUME",
            Self::Count => "COUNT",
            Self::State => "STATE",
        }
    }

    /// Inlined, so that each allowed keyword is one comparison with a constant.
    #[inline(always)]
    fn among(allowed: &[Self], word: &[u8]) -> Option<Self> {
        let word = folded(word)?;
        allowed.iter().copied().find(|keyword| folded(keyword.word().as_bytes()) == Some(word))
    }
}

/// A short word as one number, the same in any letter case. No byte folds to 0, so the length counts.
#[inline(always)]
fn folded(word: &[u8]) -> Option<u64> {
    (word.len() <= 8).then(|| word.iter().fold(0, |number, byte| number << 8 | u64::from(byte | 0x20)))
}

#[cold]
pub fn syntax(cause: impl Display) -> Error {
    Error::new("ERR", cause)
}

/// The server checks this for clients, but not when it replays an AOF.
pub fn wrong_number_of_arguments() -> Error {
    syntax("wrong number of arguments")
}

/// Quotes an argument as one short line of ASCII.
pub fn shown(argument: &[u8]) -> String {
    let (start, rest) = argument.split_at(argument.len().min(MAX_SHOWN_BYTES));
    format!("'{}{}'", start.escape_ascii(), if rest.is_empty() { "" } else { "..." })
}

pub struct Args<'a, A> {
    rest: &'a [A],
    /// A bit for each keyword that has been read.
    seen: u32,
}

impl<'a, A: AsRef<[u8]>> Args<'a, A> {
    pub fn new(args: &'a [A]) -> Self {
        Self { rest: args, seen: 0 }
    }

    #[inline]
    pub fn key(&mut self, name: &str) -> Result<&'a A, Error> {
        self.rest.split_off_first().ok_or_else(|| syntax(format_args!("{name} needs a value")))
    }

    pub fn keys(&mut self, count: usize) -> Result<&'a [A], Error> {
        self.rest.split_off(..count).ok_or_else(|| syntax("numkeys is greater than the number of keys"))
    }

    #[inline]
    pub fn bytes(&mut self, name: &str) -> Result<&'a [u8], Error> {
        self.key(name).map(A::as_ref)
    }

    #[inline]
    pub fn id(&mut self, name: &str) -> Result<&'a [u8], Error> {
        match self.bytes(name)? {
            id if (1..=MAX_ID_BYTES).contains(&id.len()) => Ok(id),
            id => {
                Err(syntax(format_args!("{name} must be 1 to {MAX_ID_BYTES} bytes long, not {}", id.len())))
            }
        }
    }

    #[inline(always)]
    fn integer(&mut self, name: &str, min: i64, max: u64, unit: &str) -> Result<i64, Error> {
        let text = self.bytes(name)?;
        parse_integer(text).filter(|number| (min..=max as i64).contains(number)).ok_or_else(|| {
            syntax(format_args!("{name} must be an integer from {min} to {max}{unit}, not {}", shown(text)))
        })
    }

    #[inline]
    pub fn number(&mut self, name: &str, min: u8, max: u64) -> Result<u64, Error> {
        self.integer(name, min.into(), max, "").map(i64::unsigned_abs)
    }

    #[inline]
    pub fn units(&mut self, name: &str, min: u8) -> Result<u64, Error> {
        self.number(name, min, MAX_UNITS)
    }

    pub fn delta(&mut self) -> Result<i64, Error> {
        match self.integer("delta", -(MAX_UNITS as i64), MAX_UNITS, "")? {
            0 => Err(syntax("delta must not be 0")),
            delta => Ok(delta),
        }
    }

    #[inline]
    pub fn duration_ms(&mut self, name: &str, min: u8) -> Result<u64, Error> {
        self.integer(name, min.into(), MAX_DURATION_MS, " milliseconds (ten years)").map(i64::unsigned_abs)
    }

    /// 0 stands for none.
    pub fn time_ms(&mut self, name: &str) -> Result<u64, Error> {
        let text = self.bytes(name)?;
        parse_time_ms(text).map_err(|cause| syntax(format_args!("{name} {} {cause}", shown(text))))
    }

    /// Whether an argument follows that is none of these keywords.
    #[inline(always)]
    pub fn has_value_before(&self, keywords: &[Keyword]) -> bool {
        self.rest.first().is_some_and(|word| Keyword::among(keywords, word.as_ref()).is_none())
    }

    /// The next keyword, or `None` at the end.
    #[inline(always)]
    pub fn keyword(&mut self, allowed: &[Keyword]) -> Result<Option<Keyword>, Error> {
        let Some(word) = self.rest.split_off_first().map(A::as_ref) else { return Ok(None) };
        let keyword = Keyword::among(allowed, word).ok_or_else(|| unknown_option(word, allowed))?;
        if self.seen & (1 << keyword as u32) != 0 {
            return Err(syntax(format_args!("the option {} is repeated", keyword.word())));
        }
        self.seen |= 1 << keyword as u32;
        Ok(Some(keyword))
    }
}

#[cold]
fn unknown_option(word: &[u8], allowed: &[Keyword]) -> Error {
    let words: Vec<_> = allowed.iter().map(|keyword| keyword.word()).collect();
    syntax(format_args!("unknown option {}: expected {}", shown(word), words.join(", ")))
}

fn parse_time_ms(text: &[u8]) -> Result<u64, &'static str> {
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

    #[test]
    fn a_keyword_matches_in_any_case_and_nothing_else_does() {
        let allowed = [Keyword::End, Keyword::Watchdog];
        assert_eq!(
            ["END", "eNd"].map(|word| Keyword::among(&allowed, word.as_bytes())),
            [Some(Keyword::End); 2]
        );
        assert_eq!(Keyword::among(&allowed, b"WatchDog"), Some(Keyword::Watchdog));
        for word in ["", "EN", "ENDS", "\0END", " END", "END\0", "\x05ND", "xWATCHDOG"] {
            assert_eq!(Keyword::among(&allowed, word.as_bytes()), None, "{word:?}");
        }
    }

    #[test]
    fn an_error_shows_little_and_only_ascii() {
        assert_eq!(shown("一\r\n\0'".as_bytes()), r"'\xe4\xb8\x80\r\n\x00\''");
        assert_eq!(shown(&[b'x'; 1 << 20]), format!("'{}...'", "x".repeat(64)));
    }
}
