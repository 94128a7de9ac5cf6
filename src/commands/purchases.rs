//! The arguments that only purchases have.

use super::arguments::{Id, Number, Units, sized};
use super::grammar::{Argument, Help, HelpKind, Words};
use crate::codec::limits::{MAX_BATCH_PURCHASES, MAX_DATA_BYTES, MAX_ID_BYTES};
use crate::engine::reply::{Error, Reply};
use crate::model::sale::Purchase;

pub const QUANTITY: Units = Units("quantity", 1);

/// A lock's key, and the token that must hold it.
#[derive(Clone, Copy)]
pub struct HeldLock;

impl Argument for HeldLock {
    type Value<'a, S: 'a> = (&'a S, &'a [u8]);

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error> {
        Ok((words.next("LOCK lock-key")?, Id("LOCK token").read(words, None)?))
    }

    fn describe(self, help: &mut Vec<Help>) {
        let parts = ["lock-key", "token"].map(|name| Help::new(name, HelpKind::String));
        help.push(Help::new("lock", HelpKind::Block(parts.into())));
    }
}

/// A count, and then four words for each purchase. Unlike other options it must be given.
#[derive(Clone, Copy)]
pub struct Purchases;

impl Purchases {
    const COUNT: Number = Number("count", 1, MAX_BATCH_PURCHASES as u64);
    const WORDS_EACH: usize = 4;

    #[inline]
    fn read_one<'a, S: AsRef<[u8]>>(words: &'a [S]) -> Result<Purchase<'a>, Error> {
        let mut words = Words::new(words);
        let quantity = QUANTITY.read(&mut words, None)?;
        let mut unless_empty = |name, max| match words.bytes(name)? {
            [] => Ok(None),
            text => sized(text, name, max).map(Some),
        };
        let (buyer, order) = (unless_empty("buyer", MAX_ID_BYTES)?, unless_empty("order", MAX_ID_BYTES)?);
        Ok(Purchase {
            quantity,
            buyer,
            order,
            data: unless_empty("data", MAX_DATA_BYTES)?,
            ..Purchase::default()
        })
    }
}

/// The purchases of a batch.
pub struct PurchaseList<'a> {
    pub valid: Vec<Purchase<'a>>,
    /// The others, in order, each with its place among all.
    pub errors: Vec<(usize, Error)>,
}

impl PurchaseList<'_> {
    /// Moves the purchases that fail `check` to the errors.
    #[inline]
    pub fn sift(&mut self, check: impl Fn(&Purchase) -> Result<(), Error>) {
        if self.valid.iter().all(|purchase| check(purchase).is_ok()) {
            return;
        }
        let (mut earlier, mut index) = (std::mem::take(&mut self.errors).into_iter().peekable(), 0);
        self.valid.retain(|purchase| {
            while let Some(error) = earlier.next_if(|(at, _)| *at == index) {
                self.errors.push(error);
                index += 1;
            }
            index += 1;
            check(purchase).map_err(|error| self.errors.push((index - 1, error))).is_ok()
        });
        self.errors.extend(earlier);
    }

    /// For a batch that is made whole or not at all.
    pub fn fail_on_first_error(&self) -> Result<(), Error> {
        let named = |(index, error): &(usize, Error)| {
            Err(error.clone().within(format_args!("purchase {}", index + 1)))
        };
        self.errors.first().map_or(Ok(()), named)
    }

    /// Puts the errors in their places among the replies of the valid purchases.
    pub fn merge(self, mut replies: impl Iterator<Item = Reply>) -> Reply {
        let (count, mut errors) = (self.valid.len() + self.errors.len(), self.errors.into_iter().peekable());
        let reply_at = |index| {
            errors
                .next_if(|(at, _)| *at == index)
                .map(|(_, error)| Reply::Error(error))
                .or_else(|| replies.next())
        };
        (0..count).map(reply_at).collect()
    }
}

impl Argument for Purchases {
    type Value<'a, S: 'a> = PurchaseList<'a>;

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error> {
        let count = Self::COUNT.read(words, None)? as usize;
        let all = words.rest.split_off(..count * Self::WORDS_EACH);
        let all = all.ok_or_else(|| {
            Error::syntax("count is greater than the number of purchases, of four words each")
        })?;
        let mut list = PurchaseList { valid: Vec::with_capacity(count), errors: Vec::new() };
        for (index, words) in all.chunks_exact(Self::WORDS_EACH).enumerate() {
            match Self::read_one(words) {
                Ok(purchase) => list.valid.push(purchase),
                Err(error) => list.errors.push((index, error)),
            }
        }
        Ok(list)
    }

    fn describe(self, help: &mut Vec<Help>) {
        let mut parts = Vec::new();
        QUANTITY.describe(&mut parts);
        parts.extend(["buyer", "order", "data"].map(|name| Help::new(name, HelpKind::String)));
        help.push(Help::new("purchase", HelpKind::Block(parts)).repeated());
    }

    fn describe_option(self, keyword: &'static str, help: &mut Vec<Help>) {
        help.push(Help { keyword: Some(keyword), ..Help::new(Self::COUNT.0, HelpKind::Integer) });
        self.describe(help);
    }
}
