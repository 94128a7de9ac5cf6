//! The fields that stored data is made of. Reading checks every length and range, and does not allocate.

use super::limits::{MAX_DATA_BYTES, MAX_DURATION_MS, MAX_ID_BYTES, MAX_TIME_MS, MAX_UNITS};

const LATEST_MS: u64 = MAX_TIME_MS + MAX_DURATION_MS;

/// Why stored or replicated data was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid(pub &'static str);

pub fn ensure(holds: bool, otherwise: &'static str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid(otherwise)) }
}

/// Maps small numbers of either sign to small unsigned ones.
pub fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

pub fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

pub trait Write {
    /// Seven bits a byte, lowest first; the top bit says that more follow.
    fn number(&mut self, number: u64);
    /// A length, then the bytes.
    fn bytes(&mut self, bytes: &[u8]);
}

impl Write for Vec<u8> {
    #[inline(always)]
    fn number(&mut self, number: u64) {
        if number < 0x80 { self.push(number as u8) } else { write_long_number(self, number) }
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }
}

/// Every purchase writes a time, so this is made fast: it splits 56 bits into eight groups of seven with three
/// shifts, where a loop would take one group at a time.
fn write_long_number(out: &mut Vec<u8>, number: u64) {
    const MORE: u64 = 0x8080_8080_8080_8080;
    let mut spread = (number & 0x0fff_ffff) | (number << 4 & 0x0fff_ffff_0000_0000);
    spread = (spread & 0x0000_3fff_0000_3fff) | (spread << 2 & 0x3fff_0000_3fff_0000);
    spread = (spread & 0x007f_007f_007f_007f) | (spread << 1 & 0x7f00_7f00_7f00_7f00);
    if number >> 56 != 0 {
        out.extend_from_slice(&(spread | MORE).to_le_bytes());
        return out.number(number >> 56);
    }
    let (length, unused_bytes) = (out.len(), (spread | 0x100).leading_zeros() / 8);
    out.extend_from_slice(&(spread | MORE >> 8 >> (8 * unused_bytes)).to_le_bytes());
    out.truncate(length + 8 - unused_bytes as usize);
}

#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte(&mut self) -> Result<u8, Invalid> {
        self.0.split_off_first().copied().ok_or(Invalid("it is cut short"))
    }

    #[inline(always)]
    pub fn number(&mut self) -> Result<u64, Invalid> {
        match self.0 {
            [byte @ ..0x80, rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(*byte))
            }
            _ => self.long_number(),
        }
    }

    fn long_number(&mut self) -> Result<u64, Invalid> {
        let mut number = 0;
        for shift in (0..63).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        // A hash or a stream's id can need the 64th bit.
        ensure(self.byte()? == 1, "a number is too long").map(|()| number | 1 << 63)
    }

    #[inline(always)]
    pub fn at_most(&mut self, max: u64, otherwise: &'static str) -> Result<u64, Invalid> {
        let number = self.number()?;
        ensure(number <= max, otherwise).map(|()| number)
    }

    pub fn flag(&mut self) -> Result<bool, Invalid> {
        Ok(self.at_most(1, "a flag is out of range")? == 1)
    }

    pub fn fence(&mut self) -> Result<u64, Invalid> {
        self.at_most(i64::MAX as u64, "a number is too long")
    }

    pub fn units(&mut self) -> Result<u64, Invalid> {
        self.at_most(MAX_UNITS, "a quantity is out of range")
    }

    pub fn delta(&mut self) -> Result<i64, Invalid> {
        self.at_most(zigzag(MAX_UNITS as i64), "a delta is out of range").map(unzigzag)
    }

    pub fn duration_ms(&mut self) -> Result<u64, Invalid> {
        self.at_most(MAX_DURATION_MS, "a duration is out of range")
    }

    pub fn time_ms(&mut self) -> Result<u64, Invalid> {
        self.at_most(LATEST_MS, "a time is out of range")
    }

    /// A time stored as its distance from another, which is usually much shorter.
    pub fn time_ms_from(&mut self, base_ms: u64) -> Result<u64, Invalid> {
        let time_ms = base_ms.checked_add_signed(unzigzag(self.number()?));
        time_ms.filter(|&time_ms| time_ms <= LATEST_MS).ok_or(Invalid("a time is out of range"))
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Invalid> {
        let length = usize::try_from(self.number()?).ok();
        length.and_then(|length| self.0.split_off(..length)).ok_or(Invalid("it is cut short"))
    }

    /// An id that is not set is stored as an empty one.
    #[inline]
    pub fn optional_id(&mut self) -> Result<Option<&'a [u8]>, Invalid> {
        let id = self.bytes()?;
        ensure(id.len() <= MAX_ID_BYTES, "an id is too long")?;
        Ok((!id.is_empty()).then_some(id))
    }

    pub fn id(&mut self) -> Result<&'a [u8], Invalid> {
        self.optional_id()?.ok_or(Invalid("an id is empty"))
    }

    /// A purchase's `DATA`, which is stored as empty if there is none.
    pub fn optional_data(&mut self) -> Result<Option<&'a [u8]>, Invalid> {
        let data = self.bytes()?;
        ensure(data.len() <= MAX_DATA_BYTES, "an order's data is too long")?;
        Ok((!data.is_empty()).then_some(data))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Invalid> {
        let bytes = self.0.split_off(..N).and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or(Invalid("it is cut short"))
    }

    /// One of `variants`, stored as its index.
    pub fn one_of<T: Copy>(&mut self, variants: &[T]) -> Result<T, Invalid> {
        variants.get(usize::from(self.byte()?)).copied().ok_or(Invalid("a code is unknown"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_written_in_the_fewest_bytes_and_read_back() {
        for bits in 1..=64_usize {
            for number in [
                1 << (bits - 1),
                u64::MAX >> (64 - bits),
                fastrand::Rng::with_seed(1).u64(1 << (bits - 1)..=u64::MAX >> (64 - bits)),
            ] {
                let mut out = vec![0xff];
                out.number(number);
                let mut input = Reader(&out[1..]);
                assert_eq!(
                    (input.0.len(), input.number(), input.is_empty()),
                    (bits.div_ceil(7), Ok(number), true)
                );
            }
        }
    }
}
