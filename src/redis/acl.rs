//! Permission checks that the server does not make by itself.

use std::ffi::{CString, c_int};

use redis_module::raw;

use super::context::{Ctx, OK};
use super::string::Str;
use crate::engine::host::{Access, ClientId};

pub struct User(*mut raw::RedisModuleUser);

impl User {
    pub fn named(name: &Str) -> Option<Self> {
        // SAFETY: the string is live. The result is null, or a handle that is ours to free.
        let user = unsafe { api!(RedisModule_GetModuleUserFromUserName)(name.raw()) };
        (!user.is_null()).then(|| Self(user))
    }

    /// A user that no client can be, on which rules can be tried.
    fn scratch() -> Self {
        // SAFETY: the server copies the name, and the user is ours to free.
        Self(unsafe { api!(RedisModule_CreateModuleUser)(c"seckill".as_ptr()) })
    }

    /// Whether it may run this command, on the keys that it names.
    pub fn may_run(&self, command: &[impl AsRef<[u8]>]) -> bool {
        let words: smallvec::SmallVec<[Str; 4]> = command.iter().map(Str::new).collect();
        self.may_run_words(&words)
    }

    fn may_run_words(&self, words: &[Str]) -> bool {
        let (argv, argc) = (words.as_ptr().cast_mut().cast(), words.len() as c_int);
        // SAFETY: the user and the strings are live, and a `Str` is laid out as the server's pointer.
        argc > 0 && unsafe { api!(RedisModule_ACLCheckCommandPermissions)(self.0, argv, argc) } == OK
    }

    /// Any of the user's selectors will do for this, whatever commands it allows.
    fn may_use(&self, key: &Str, access: Access) -> bool {
        let flags = match access {
            Access::Read => raw::REDISMODULE_CMD_KEY_ACCESS,
            Access::Write => raw::REDISMODULE_CMD_KEY_UPDATE,
        };
        // SAFETY: the user and the key's name are live.
        unsafe { api!(RedisModule_ACLCheckKeyPermissions)(self.0, key.raw(), flags as c_int) == OK }
    }

    /// As `ACL LIST` shows them.
    fn rules(&self) -> Option<Str> {
        // SAFETY: the user is live, and the reference to the string is ours.
        unsafe { Str::adopt(api!(RedisModule_GetModuleUserACLString)(self.0)) }
    }

    /// Whether its rules start from every command, and so include those of modules.
    pub fn has_all_commands(&self) -> bool {
        self.rules().is_some_and(|rules| selectors(rules.as_ref()).concat().contains(&&b"+@all"[..]))
    }

    /// Replaces its rules. False if the server refuses one.
    fn set_rules(&mut self, rules: &[&[u8]]) -> bool {
        self.add_rules(&[b"reset"]) && self.add_rules(rules)
    }

    fn add_rules(&mut self, rules: &[&[u8]]) -> bool {
        rules.iter().all(|&rule| {
            // SAFETY: the user is live, and the server copies the rule.
            CString::new(rule)
                .is_ok_and(|rule| unsafe { api!(RedisModule_SetModuleUserACL)(self.0, rule.as_ptr()) } == OK)
        })
    }
}

impl Drop for User {
    fn drop(&mut self) {
        // SAFETY: this frees the handle, and the user only if it is a scratch one.
        unsafe { api!(RedisModule_FreeModuleUser)(self.0) };
    }
}

/// Some servers replay the AOF's transactions as the default user, and drop what it is denied. While this
/// lives, that user may run the commands that the module replicates.
pub struct LentRights {
    /// The selectors that the user had.
    own: Vec<Vec<u8>>,
}

impl LentRights {
    pub fn lend() -> Option<Self> {
        let mut user = User::named(&Str::new("default"))?;
        let rules = user.rules()?;
        let own = selectors(rules.as_ref())
            .into_iter()
            .skip(1)
            .map(|rules| [b"(", &*rules.join(&b' '), b")"].concat());
        let lent = Self { own: own.collect() };
        user.add_rules(&[b"(~* +seckill.apply +xadd +xgroup +decr +decrby +pexpireat +del +unlink +select)"])
            .then_some(lent)
    }
}

impl Drop for LentRights {
    fn drop(&mut self) {
        let rules: Vec<_> =
            [&b"clearselectors"[..]].into_iter().chain(self.own.iter().map(Vec::as_slice)).collect();
        if !User::named(&Str::new("default")).is_some_and(|mut user| user.add_rules(&rules)) {
            super::log::warn("Could not give the default user its own selectors back. Check ACL LIST.");
        }
    }
}

/// The rules of each selector, the root first. The server writes the others last, each in parentheses.
/// No rule holds a space or begins with a parenthesis.
fn selectors(rules: &[u8]) -> Vec<Vec<&[u8]>> {
    let mut selectors = vec![Vec::new()];
    for rule in rules.split(|&byte| byte == b' ') {
        if rule.starts_with(b"(") {
            selectors.push(Vec::new());
        }
        selectors.last_mut().into_iter().for_each(|last| last.push(rule.strip_prefix(b"(").unwrap_or(rule)));
    }
    for last in selectors.iter_mut().skip(1).filter_map(|selector| selector.last_mut()) {
        *last = last.strip_suffix(b")").unwrap_or(last);
    }
    selectors.iter_mut().for_each(|selector| selector.retain(|rule| !rule.is_empty()));
    selectors
}

impl Ctx {
    /// `None` for the server itself and for other modules, which have no user.
    pub fn user_name_of(&self, client: ClientId) -> Option<Str> {
        // SAFETY: it gives a new string or null.
        unsafe { Str::adopt(api!(RedisModule_GetClientUserNameById)(self.raw(), client)) }
    }

    /// The caller's.
    pub fn user(&self) -> Option<User> {
        User::named(&self.user_name()?)
    }

    fn user_name(&self) -> Option<Str> {
        // SAFETY: it gives a new string. It crashes on a client without a user, so it serves only scripts,
        // whose client has the caller's user but cannot be found by id.
        let of_script = || unsafe { Str::adopt(api!(RedisModule_GetCurrentUserName)(self.raw())) };
        self.user_name_of(self.client_id()).or_else(|| self.is_in_script().then(of_script)?)
    }

    /// Whether one selector of the caller's allows both the running command and a key that it did not
    /// declare, as the server demands for declared keys. The API cannot ask that, so each selector is tried
    /// alone on a `scratch` user. A refusal goes into `ACL LOG`.
    pub fn may_access(&self, key: &Str, access: Access, scratch: &mut Option<User>) -> bool {
        let Some(name) = self.user_name() else { return true };
        let Some(user) = User::named(&name) else { return false };
        let mut allows_both = |selector: &Vec<&[u8]>| {
            let alone = scratch.get_or_insert_with(User::scratch);
            alone.set_rules(selector) && alone.may_use(key, access) && alone.may_run_words(self.words())
        };
        let is_allowed = user.may_use(key, access)
            && user.rules().is_some_and(|rules| {
                let has_selectors = rules.as_ref().windows(2).any(|pair| pair == b" (");
                !has_selectors || selectors(rules.as_ref()).iter().any(&mut allows_both)
            });
        if !is_allowed {
            let reason = raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_KEY;
            // SAFETY: the context, the user and the key's name are live.
            unsafe { api!(RedisModule_ACLAddLogEntry)(self.raw(), user.0, key.raw(), reason) };
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_told_from_patterns_that_hold_parentheses() {
        let found = selectors(b"on ~a) ~(b -@all (~c) resetchannels -@all +get) ( +@all)");
        let found: Vec<_> = found.iter().map(|rules| String::from_utf8(rules.join(&b' ')).unwrap()).collect();
        assert_eq!(found, ["on ~a) ~(b -@all", "~c) resetchannels -@all +get", "+@all"]);
    }
}
