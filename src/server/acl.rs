//! Permission checks that the server does not make by itself.

use std::ffi::c_int;

use redis_module::raw;

use super::string::as_array;
use super::{Ctx, OK, OwnedStr, Str};

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Access {
    Read = raw::REDISMODULE_CMD_KEY_ACCESS,
    Write = raw::REDISMODULE_CMD_KEY_UPDATE,
}

struct User(*mut raw::RedisModuleUser);

impl User {
    fn named(name: &Str) -> Option<Self> {
        // SAFETY: the string is live. The result is null, or a handle that is ours to free.
        let user = unsafe { api!(RedisModule_GetModuleUserFromUserName)(name.0) };
        (!user.is_null()).then(|| Self(user))
    }
}

impl Drop for User {
    fn drop(&mut self) {
        // SAFETY: this frees the handle, not the user.
        unsafe { api!(RedisModule_FreeModuleUser)(self.0) };
    }
}

impl Ctx {
    /// `None` for the server itself and for other modules, which have no user.
    fn user_name(&self) -> Option<OwnedStr> {
        // SAFETY: both give a new string or null. `GetCurrentUserName` crashes on a client without a user,
        // so it serves only scripts, whose client has the caller's user but cannot be found by id.
        unsafe {
            OwnedStr::adopt(api!(RedisModule_GetClientUserNameById)(self.raw(), self.client_id())).or_else(
                || {
                    OwnedStr::adopt(
                        self.is_in_script().then(|| api!(RedisModule_GetCurrentUserName)(self.raw()))?,
                    )
                },
            )
        }
    }

    /// Whether the caller may use a key that the command did not declare. A refusal goes into `ACL LOG`.
    pub fn may_access(&self, key: &Str, access: Access) -> bool {
        let Some(name) = self.user_name() else { return true };
        let Some(user) = User::named(&name) else { return false };
        // SAFETY: the context, the user and the key's name are live.
        unsafe {
            let is_allowed = api!(RedisModule_ACLCheckKeyPermissions)(user.0, key.0, access as c_int) == OK;
            if !is_allowed {
                let reason = raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_KEY;
                api!(RedisModule_ACLAddLogEntry)(self.raw(), user.0, key.0, reason);
            }
            is_allowed
        }
    }

    /// Whether the user `default` may run this command, on the keys that it names.
    pub fn default_user_may(&self, command: &[&str]) -> bool {
        let Some(user) = User::named(&OwnedStr::new("default")) else { return false };
        let words: Vec<_> = command.iter().map(OwnedStr::new).collect();
        let mut array = as_array(&words.iter().map(|word| &**word).collect::<Vec<_>>());
        // SAFETY: the user and the strings are live, and the count is the array's.
        unsafe {
            api!(RedisModule_ACLCheckCommandPermissions)(user.0, array.as_mut_ptr(), array.len() as c_int)
                == OK
        }
    }
}
