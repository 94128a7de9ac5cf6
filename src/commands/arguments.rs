//! The kinds of argument. Each has the name that help gives it, and every error names it and the cause.

use smallvec::SmallVec;

use super::grammar::{Argument, Help, HelpKind, Words, is_keyword};
use super::time::parse_time_ms;
use crate::codec::limits::{
    MAX_CART_LINES, MAX_DATA_BYTES, MAX_DURATION_MS, MAX_ID_BYTES, MAX_UNIT_NAME_BYTES, MAX_UNITS,
};
use crate::engine::reply::{Error, shown};
use crate::model::counter::parse_integer;
use crate::model::sale::{JoinedNames, NameList, Period, State};

/// Declares an argument of one word, whose first field is its name.
macro_rules! one_word {
    (
        $(#[$comment:meta])*
        $kind:ident($($field:ty),*): $help:ident -> $value:ty = |$this:pat_param, $text:ident, $name:ident| $read:expr
    ) => {
        $(#[$comment])*
        #[derive(Clone, Copy)]
        pub struct $kind(pub &'static str, $(pub $field),*);

        impl Argument for $kind {
            type Value<'a, S: 'a> = $value;

            #[inline(always)]
            fn read<'a, S: AsRef<[u8]>>(self, words: &mut Words<'a, S>, keyword: Option<&str>) -> Result<$value, Error> {
                let ($this, $name) = (self, keyword.unwrap_or(self.0));
                let $text = words.bytes($name)?;
                $read
            }

            fn describe(self, help: &mut Vec<Help>) {
                help.push(Help::new(self.0, HelpKind::$help));
            }
        }
    };
}

one_word! {
    /// Any bytes at all.
    Bytes(): String -> &'a [u8] = |_, text, _name| Ok(text)
}
one_word! {
    Id(): String -> &'a [u8] = |_, text, name| sized(text, name, MAX_ID_BYTES)
}
one_word! {
    Data(): String -> &'a [u8] = |_, text, name| sized(text, name, MAX_DATA_BYTES)
}
one_word! {
    /// With its least and greatest value.
    Number(u8, u64): Integer -> u64 = |Number(_, min, max), text, name| unsigned(text, name, min, max, "")
}
one_word! {
    /// With its least value.
    Units(u8): Integer -> u64 = |Units(_, min), text, name| unsigned(text, name, min, MAX_UNITS, "")
}
one_word! {
    /// With its least value.
    Duration(u8): Integer -> u64 =
        |Duration(_, min), text, name| unsigned(text, name, min, MAX_DURATION_MS, " milliseconds (ten years)")
}
one_word! {
    Delta(): Integer -> i64 = |_, text, name| match integer(text, name, -(MAX_UNITS as i64), MAX_UNITS, "")? {
        0 => Err(Error::syntax(format_args!("{name} must not be 0"))),
        delta => Ok(delta),
    }
}
one_word! {
    DeltaOrZero(): Integer -> i64 = |_, text, name| integer(text, name, -(MAX_UNITS as i64), MAX_UNITS, "")
}
one_word! {
    Time(): String -> u64 = |_, text, name| {
        parse_time_ms(text).map_err(|cause| Error::syntax(format_args!("{name} {} {cause}", shown(text))))
    }
}
one_word! {
    OrderState(): String -> State = |_, text, name| {
        let state = State::ALL.into_iter().find(|state| text.eq_ignore_ascii_case(state.word().as_bytes()));
        let words = || State::ALL.map(State::word).join(", ");
        state.ok_or_else(|| Error::syntax(format_args!("{name} must be one of {}, not {}", words(), shown(text))))
    }
}

#[inline(always)]
pub fn sized<'a>(text: &'a [u8], name: &str, max: usize) -> Result<&'a [u8], Error> {
    match text.len() {
        length if (1..=max).contains(&length) => Ok(text),
        length => Err(Error::syntax(format_args!("{name} must be 1 to {max} bytes long, not {length}"))),
    }
}

#[inline(always)]
fn integer(text: &[u8], name: &str, min: i64, max: u64, unit: &str) -> Result<i64, Error> {
    parse_integer(text).filter(|number| (min..=max as i64).contains(number)).ok_or_else(|| {
        Error::syntax(format_args!(
            "{name} must be an integer from {min} to {max}{unit}, not {}",
            shown(text)
        ))
    })
}

#[inline(always)]
fn unsigned(text: &[u8], name: &str, min: u8, max: u64, unit: &str) -> Result<u64, Error> {
    integer(text, name, min.into(), max, unit).map(i64::unsigned_abs)
}

/// A count, and then that many different names of units. It has its name in help, and the greatest count.
#[derive(Clone, Copy)]
pub struct Names(pub &'static str, pub u64);

impl Argument for Names {
    /// Boxed, so that it adds little to the options of a purchase that has none.
    type Value<'a, S: 'a> = Box<JoinedNames>;

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        keyword: Option<&str>,
    ) -> Result<Box<JoinedNames>, Error> {
        let mut read = || {
            let count = Number("count", 1, self.1).read(words, None)? as usize;
            let all = words.rest.split_off(..count);
            let mut names = Box::<JoinedNames>::default();
            for name in all.ok_or_else(|| Error::syntax("count is greater than the number of names"))? {
                let name = sized(name.as_ref(), "name", MAX_UNIT_NAME_BYTES)?;
                if name.contains(&NameList::SEPARATOR) {
                    return Err(Error::syntax(format_args!("name {} has a newline", shown(name))));
                }
                names.push(name);
            }
            match names.list().filter(|_| count > 1).and_then(NameList::duplicate) {
                Some(name) => Err(Error::syntax(format_args!("name {} is given twice", shown(name)))),
                None => Ok(names),
            }
        };
        read().map_err(|error| error.within(keyword.unwrap_or(self.0)))
    }

    fn describe(self, help: &mut Vec<Help>) {
        let parts =
            vec![Help::new("count", HelpKind::Integer), Help::new("name", HelpKind::String).repeated()];
        help.push(Help::new(self.0, HelpKind::Block(parts)));
    }
}

/// The length of a period, and a time at which one begins.
#[derive(Clone, Copy)]
pub struct Periods;

impl Periods {
    const LENGTH: Duration = Duration("period-ms", 1);
    const FROM: Time = Time("from-time");
}

impl Argument for Periods {
    type Value<'a, S: 'a> = Period;

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        keyword: Option<&str>,
    ) -> Result<Period, Error> {
        Ok(Period {
            length_ms: Self::LENGTH.read(words, keyword)?,
            from_ms: Self::FROM.read(words, Some("PERIOD from-time"))?,
        })
    }

    fn describe(self, help: &mut Vec<Help>) {
        let mut parts = Vec::new();
        Self::LENGTH.describe(&mut parts);
        Self::FROM.describe(&mut parts);
        help.push(Help::new("period", HelpKind::Block(parts)));
    }
}

#[derive(Clone, Copy)]
pub struct NoKey;

impl Argument for NoKey {
    type Value<'a, S: 'a> = &'a [S];

    fn read<'a, S: AsRef<[u8]>>(self, _: &mut Words<'a, S>, _: Option<&str>) -> Result<&'a [S], Error> {
        Ok(&[])
    }

    fn describe(self, _: &mut Vec<Help>) {}
}

/// All the words that are left.
#[derive(Clone, Copy)]
pub struct Ignored;

impl Argument for Ignored {
    type Value<'a, S: 'a> = ();

    fn read<'a, S: AsRef<[u8]>>(self, words: &mut Words<'a, S>, _: Option<&str>) -> Result<(), Error> {
        words.rest = &[];
        Ok(())
    }

    fn describe(self, help: &mut Vec<Help>) {
        help.push(Help { is_optional: true, ..Help::new("ignored", HelpKind::String).repeated() });
    }
}

/// One key, as a list of one, so that a command is a cart of one line.
#[derive(Clone, Copy)]
pub struct OneKey;

impl Argument for OneKey {
    type Value<'a, S: 'a> = &'a [S; 1];

    #[inline(always)]
    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<&'a [S; 1], Error> {
        words.next("key").map(std::array::from_ref)
    }

    fn describe(self, help: &mut Vec<Help>) {
        help.push(Help::new("key", HelpKind::Key));
    }
}

/// A count, and then that many different keys.
#[derive(Clone, Copy)]
pub struct CountedKeys;

impl CountedKeys {
    const COUNT: Number = Number("numkeys", 1, MAX_CART_LINES as u64);
}

impl Argument for CountedKeys {
    type Value<'a, S: 'a> = &'a [S];

    fn read<'a, S: AsRef<[u8]>>(self, words: &mut Words<'a, S>, _: Option<&str>) -> Result<&'a [S], Error> {
        words.key_count = Self::COUNT.read(words, None)? as usize;
        let keys = words.rest.split_off(..words.key_count);
        let keys = keys.ok_or_else(|| Error::syntax("numkeys is greater than the number of keys"))?;
        let mut names: SmallVec<[&[u8]; 4]> = keys.iter().map(S::as_ref).collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(twins) => Err(Error::syntax(format_args!("key {} is named twice", shown(twins[0])))),
            None => Ok(keys),
        }
    }

    fn describe(self, help: &mut Vec<Help>) {
        Self::COUNT.describe(help);
        help.push(Help::new("key", HelpKind::Key).repeated());
    }
}

/// Keys to the end of the command, at most this many.
#[derive(Clone, Copy)]
pub struct RemainingKeys(pub usize);

impl Argument for RemainingKeys {
    type Value<'a, S: 'a> = &'a [S];

    fn read<'a, S: AsRef<[u8]>>(self, words: &mut Words<'a, S>, _: Option<&str>) -> Result<&'a [S], Error> {
        match std::mem::take(&mut words.rest) {
            keys if (1..=self.0).contains(&keys.len()) => Ok(keys),
            keys => {
                Err(Error::syntax(format_args!("there must be 1 to {} keys, not {}", self.0, keys.len())))
            }
        }
    }

    fn describe(self, help: &mut Vec<Help>) {
        help.push(Help::new("key", HelpKind::Key).repeated());
    }
}

/// One of these for each of the `CountedKeys`.
#[derive(Clone, Copy)]
pub struct ForEachKey<A>(pub A);

impl<A: Argument> Argument for ForEachKey<A> {
    type Value<'a, S: 'a> = SmallVec<[A::Value<'a, S>; 4]>;

    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error> {
        (0..words.key_count).map(|_| self.0.read(words, None)).collect()
    }

    fn describe(self, help: &mut Vec<Help>) {
        self.0.describe(help);
        help.last_mut().into_iter().for_each(|last| last.is_repeated = true);
    }
}

/// A number that may be left out, before options with these keywords.
#[derive(Clone, Copy)]
pub struct OptionalNumber<A>(pub A, pub &'static [&'static str]);

impl<A: Argument> Argument for OptionalNumber<A> {
    type Value<'a, S: 'a> = Option<A::Value<'a, S>>;

    #[inline(always)]
    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        _: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error> {
        let is_given = words.rest.first().map(S::as_ref).is_some_and(|word| {
            matches!(word, [b'0'..=b'9', ..])
                || !(words.is_no_wait(word) || self.1.iter().any(|keyword| is_keyword(word, keyword)))
        });
        is_given.then(|| self.0.read(words, None)).transpose()
    }

    fn describe(self, help: &mut Vec<Help>) {
        self.0.describe(help);
        help.last_mut().into_iter().for_each(|last| last.is_optional = true);
    }
}

/// An option that is its keyword alone.
#[derive(Clone, Copy)]
pub struct Flag(pub &'static str);

impl Argument for Flag {
    type Value<'a, S: 'a> = ();

    fn read<'a, S: AsRef<[u8]>>(self, _: &mut Words<'a, S>, _: Option<&str>) -> Result<(), Error> {
        Ok(())
    }

    fn describe(self, help: &mut Vec<Help>) {
        help.push(Help::new(self.0, HelpKind::Flag));
    }
}

/// A flag that help shows as the alternative to the one before it. It has its own name, and the pair's.
#[derive(Clone, Copy)]
pub struct OtherFlag(pub &'static str, pub &'static str);

impl Argument for OtherFlag {
    type Value<'a, S: 'a> = ();

    fn read<'a, S: AsRef<[u8]>>(self, _: &mut Words<'a, S>, _: Option<&str>) -> Result<(), Error> {
        Ok(())
    }

    fn describe(self, help: &mut Vec<Help>) {
        Flag(self.0).describe(help);
    }

    fn describe_option(self, keyword: &'static str, help: &mut Vec<Help>) {
        Flag(self.0).describe_option(keyword, help);
        let pair = help.drain(help.len().saturating_sub(2)..).map(|flag| Help { is_optional: false, ..flag });
        let choice = Help::new(self.1, HelpKind::OneOf(pair.collect()));
        help.push(Help { is_optional: true, ..choice });
    }
}
