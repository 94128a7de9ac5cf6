//! How arguments are read. Whatever reads an argument also describes it, for `COMMAND DOCS`.

use crate::engine::reply::{Error, shown};

/// The option that every write takes.
const NO_WAIT: &str = "NOWAIT";

/// The arguments of a command that are still to be read.
pub struct Words<'a, S> {
    pub rest: &'a [S],
    /// How many keys the command has counted.
    pub key_count: usize,
    pub takes_no_wait: bool,
    has_no_wait: bool,
}

impl<'a, S: AsRef<[u8]>> Words<'a, S> {
    pub fn new(rest: &'a [S]) -> Self {
        Self { rest, key_count: 0, takes_no_wait: false, has_no_wait: false }
    }

    #[inline(always)]
    pub fn next(&mut self, name: &str) -> Result<&'a S, Error> {
        self.rest.split_off_first().ok_or_else(|| Error::syntax(format_args!("{name} needs a value")))
    }

    #[inline(always)]
    pub fn bytes(&mut self, name: &str) -> Result<&'a [u8], Error> {
        self.next(name).map(S::as_ref)
    }

    #[inline(always)]
    pub fn is_no_wait(&self, word: &[u8]) -> bool {
        self.takes_no_wait && is_keyword(word, NO_WAIT)
    }

    /// False if `word` is something other than `NOWAIT`.
    #[inline(always)]
    pub fn take_no_wait(&mut self, word: &[u8]) -> Result<bool, Error> {
        let is_no_wait = self.is_no_wait(word);
        if is_no_wait && std::mem::replace(&mut self.has_no_wait, true) {
            return Err(Error::syntax("the option NOWAIT is repeated"));
        }
        Ok(is_no_wait)
    }

    /// Reads what is left, and tells whether `NOWAIT` was given.
    #[inline(always)]
    pub fn finish(mut self) -> Result<bool, Error> {
        for word in self.rest {
            if !self.take_no_wait(word.as_ref())? {
                return Err(Error::syntax("wrong number of arguments"));
            }
        }
        Ok(self.has_no_wait)
    }
}

#[derive(Clone, Debug)]
pub enum HelpKind {
    Key,
    String,
    Integer,
    /// The keyword alone.
    Flag,
    Block(Vec<Help>),
    OneOf(Vec<Help>),
}

#[derive(Clone, Debug)]
pub struct Help {
    pub name: String,
    pub kind: HelpKind,
    pub keyword: Option<&'static str>,
    pub is_optional: bool,
    pub is_repeated: bool,
}

impl Help {
    pub fn new(name: &str, kind: HelpKind) -> Self {
        Self { name: name.into(), kind, keyword: None, is_optional: false, is_repeated: false }
    }

    pub fn repeated(self) -> Self {
        Self { is_repeated: true, ..self }
    }

    /// The fewest words that it takes, and whether it can take more.
    pub fn length(all: &[Self]) -> (usize, bool) {
        all.iter().fold((0, false), |(fewest, can_grow), help| {
            let (within, grows_within) = match &help.kind {
                HelpKind::Block(parts) => Self::length(parts),
                HelpKind::Flag => (0, false),
                _ => (1, false),
            };
            let own = if help.is_optional { 0 } else { within + usize::from(help.keyword.is_some()) };
            (fewest + own, can_grow || grows_within || help.is_optional || help.is_repeated)
        })
    }
}

/// Adds `NOWAIT` after a command's other options. A keyword that must be given stays last.
pub fn describe_no_wait(help: &mut Vec<Help>) {
    let at = help.iter().position(|help| help.keyword.is_some() && !help.is_optional).unwrap_or(help.len());
    help.insert(
        at,
        Help { keyword: Some(NO_WAIT), is_optional: true, ..Help::new("nowait", HelpKind::Flag) },
    );
}

pub trait Argument: Copy {
    type Value<'a, S: 'a>;

    /// An option's errors name its `keyword`.
    fn read<'a, S: AsRef<[u8]>>(
        self,
        words: &mut Words<'a, S>,
        keyword: Option<&str>,
    ) -> Result<Self::Value<'a, S>, Error>;

    fn describe(self, help: &mut Vec<Help>);

    fn describe_option(self, keyword: &'static str, help: &mut Vec<Help>) {
        self.describe(help);
        if let Some(last) = help.last_mut() {
            (last.keyword, last.is_optional) = (Some(keyword), true);
        }
    }
}

/// Whether `word` is this keyword, which is capital letters, in any letter case.
#[inline(always)]
pub fn is_keyword(word: &[u8], keyword: &str) -> bool {
    word.len() == keyword.len()
        && word.iter().zip(keyword.bytes()).all(|(byte, letter)| byte & !0x20 == letter)
}

#[cold]
pub fn unknown_option(word: &[u8], allowed: &[&str], takes_no_wait: bool) -> Error {
    let allowed = [allowed, takes_no_wait.then_some(NO_WAIT).as_slice()].concat();
    Error::syntax(format_args!("unknown option {}: expected {}", shown(word), allowed.join(", ")))
}

/// Declares options that end a command, in any order: a type to name in its grammar, and a struct with
/// a field for each option.
macro_rules! options {
    ($grammar:ident -> $values:ident { $($field:ident: $keyword:literal $kind:ident $(($($parameter:expr),*))?,)+ }) => {
        #[derive(Clone, Copy)]
        pub struct $grammar;

        pub struct $values<'a, S: 'a> {
            $(pub $field: Option<<$kind as $crate::commands::grammar::Argument>::Value<'a, S>>,)+
        }

        impl $grammar {
            const KEYWORDS: &[&str] = &[$($keyword),+];
        }

        impl $crate::commands::grammar::Argument for $grammar {
            type Value<'a, S: 'a> = $values<'a, S>;

            #[inline(always)]
            fn read<'a, S: AsRef<[u8]>>(
                self,
                words: &mut $crate::commands::grammar::Words<'a, S>,
                _: Option<&str>,
            ) -> Result<$values<'a, S>, $crate::engine::reply::Error> {
                let mut values = $values { $($field: None,)+ };
                while let Some(word) = words.rest.split_off_first().map(S::as_ref) {
                    $(if $crate::commands::grammar::is_keyword(word, $keyword) {
                        if values.$field.is_some() {
                            return Err($crate::engine::reply::Error::syntax(concat!("the option ", $keyword, " is repeated")));
                        }
                        values.$field = Some($kind $(($($parameter),*))?.read(words, Some($keyword))?);
                        continue;
                    })+
                    if !words.take_no_wait(word)? {
                        return Err($crate::commands::grammar::unknown_option(word, Self::KEYWORDS, words.takes_no_wait));
                    }
                }
                Ok(values)
            }

            fn describe(self, help: &mut Vec<$crate::commands::grammar::Help>) {
                $($kind $(($($parameter),*))?.describe_option($keyword, help);)+
            }
        }
    };
}
pub(super) use options;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keyword_of_any_length_matches_in_any_case_and_nothing_else_does() {
        for (word, keyword) in
            [("END", "END"), ("eNd", "END"), ("WatchDog", "WATCHDOG"), ("norestock", "NORESTOCK")]
        {
            assert!(is_keyword(word.as_bytes(), keyword), "{word}");
        }
        for word in ["", "EN", "ENDS", "\0END", " END", "END\0", "\x05ND", "%ND"] {
            assert!(!is_keyword(word.as_bytes(), "END"), "{word:?}");
        }
    }
}
