//! Running one of the server's own commands. It is slow, so no hot path does it.

use std::ffi::CStr;
use std::{io, slice};

use redis_module::raw;

use super::string::as_array;
use super::{Ctx, Error, Str};

#[derive(Clone, Copy)]
pub enum CallMode {
    Local,
    Replicated,
    /// Fails as a client's write would when there are too few replicas or the disk has failed.
    AsClientWrite,
}

impl Ctx {
    /// Gives the reply if it is a string, and otherwise nothing.
    pub fn call(&self, mode: CallMode, command: &CStr, arguments: &[&Str]) -> Result<Vec<u8>, Error> {
        let format = match mode {
            CallMode::Local => c"Ev",
            CallMode::Replicated => c"E!v",
            CallMode::AsClientWrite => c"ESv",
        };
        let (array, mut length) = (as_array(arguments), 0);
        // SAFETY: the arguments match the format. The reply's text is copied before the reply is freed.
        unsafe {
            let reply = api!(RedisModule_Call)(
                self.raw(),
                command.as_ptr(),
                format.as_ptr(),
                array.as_ptr(),
                array.len(),
            );
            if reply.is_null() {
                return Err(Error::new("ERR", format_args!("cannot run {command:?}")));
            }
            let text = api!(RedisModule_CallReplyStringPtr)(reply, &mut length);
            let text =
                if text.is_null() { Vec::new() } else { slice::from_raw_parts(text.cast(), length).to_vec() };
            let is_error = api!(RedisModule_CallReplyType)(reply) as isize == raw::REDISMODULE_REPLY_ERROR;
            api!(RedisModule_FreeCallReply)(reply);
            if is_error { Err(Error::from_line(&text)) } else { Ok(text) }
        }
    }

    /// Whether the server has a command by this name, which must be one that needs arguments.
    pub fn has_command(&self, command: &CStr) -> bool {
        // SAFETY: the format is empty. Without arguments the command is refused, so there is no reply to free.
        unsafe { api!(RedisModule_Call)(self.raw(), command.as_ptr(), c"".as_ptr()) };
        io::Error::last_os_error().kind() != io::ErrorKind::NotFound
    }

    /// One field of `INFO section`.
    pub fn info_field(&self, section: &CStr, field: &CStr) -> Option<String> {
        // SAFETY: the field's text is copied before the data is freed.
        unsafe {
            let info = api!(RedisModule_GetServerInfo)(self.raw(), section.as_ptr());
            let text = api!(RedisModule_ServerInfoGetFieldC)(info, field.as_ptr());
            let text = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
            api!(RedisModule_FreeServerInfo)(self.raw(), info);
            text
        }
    }
}
