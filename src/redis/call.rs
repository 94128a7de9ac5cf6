//! Running one of the server's own commands, and reading its `INFO`. Both are slow, so no hot path does them.

use std::ffi::{CStr, CString};
use std::{io, slice};

use redis_module::raw;

use super::context::Ctx;
use super::string::{Str, as_array};
use crate::engine::host::Replication;
use crate::engine::reply::Error;

#[derive(Clone, Copy)]
pub enum CallMode {
    Local,
    Replicated,
    /// Fails as a client's write would when there are too few replicas or the disk has failed.
    AsClientWrite,
}

/// A reply, which the server parses only when it is first looked at.
pub struct CallReply(*mut raw::RedisModuleCallReply);

impl CallReply {
    #[inline(always)]
    pub fn pass_on(&self, ctx: &Ctx) {
        // SAFETY: the context and the reply are live, and the server copies the reply's bytes.
        unsafe { api!(RedisModule_ReplyWithCallReply)(ctx.raw(), self.0) };
    }

    /// The reply if it is a string, its last item if it is an array of strings, and otherwise nothing.
    fn text(&self) -> Result<Vec<u8>, Error> {
        // SAFETY: the reply is live, and owns its items. The text is copied before it is freed.
        unsafe {
            let kind = api!(RedisModule_CallReplyType)(self.0) as isize;
            let reply = match api!(RedisModule_CallReplyLength)(self.0) {
                length @ 1.. if kind == raw::REDISMODULE_REPLY_ARRAY => {
                    api!(RedisModule_CallReplyArrayElement)(self.0, length - 1)
                }
                _ => self.0,
            };
            let mut length = 0;
            let text = api!(RedisModule_CallReplyStringPtr)(reply, &mut length);
            let text = if text.is_null() { &[] } else { slice::from_raw_parts(text.cast(), length) };
            if kind == raw::REDISMODULE_REPLY_ERROR { Err(Error::from_line(text)) } else { Ok(text.to_vec()) }
        }
    }
}

impl Drop for CallReply {
    fn drop(&mut self) {
        // SAFETY: the reply is ours, and is not used again.
        unsafe { api!(RedisModule_FreeCallReply)(self.0) }
    }
}

/// One section of `INFO`.
pub struct ServerInfo(*mut raw::RedisModuleServerInfoData);

impl ServerInfo {
    pub fn read(section: &CStr) -> Self {
        // SAFETY: without a context, the data is ours to free.
        Self(unsafe { api!(RedisModule_GetServerInfo)(std::ptr::null_mut(), section.as_ptr()) })
    }

    pub fn field(&self, name: &CStr) -> Option<&str> {
        // SAFETY: the text is null, or lives as long as the data.
        unsafe {
            let text = api!(RedisModule_ServerInfoGetFieldC)(self.0, name.as_ptr());
            (!text.is_null()).then(|| CStr::from_ptr(text).to_str().unwrap_or_default())
        }
    }
}

impl Drop for ServerInfo {
    fn drop(&mut self) {
        // SAFETY: the data is ours, and is not used again.
        unsafe { api!(RedisModule_FreeServerInfo)(std::ptr::null_mut(), self.0) }
    }
}

pub fn replication() -> Replication {
    let info = ServerInfo::read(c"replication");
    let replicas = (0..).map_while(|number| info.field(&CString::new(format!("slave{number}")).ok()?));
    // An offset that no replica can reach is the safe reading of one that is missing.
    let offset =
        info.field(c"master_repl_offset").and_then(|offset| offset.parse().ok()).unwrap_or(i64::MAX as u64);
    Replication { offset, online: replicas.filter_map(if_online).collect() }
}

/// Reads `ip=...,port=...,state=online,offset=7,...` from the end, since a replica names its own address.
/// A backup tool announces no port.
fn if_online(replica: &str) -> Option<(String, u64)> {
    let (host, rest) = replica.strip_prefix("ip=")?.rsplit_once(",port=")?;
    let field = |name| rest.split(',').find_map(|field| field.strip_prefix(name));
    let port = rest.split(',').next().filter(|&port| port != "0" && field("state=") == Some("online"))?;
    Some((format!("{host}:{port}"), field("offset=")?.parse().ok()?))
}

/// Whether a count in `INFO persistence` is 0.
pub fn has_no_aof_work(name: &CStr) -> bool {
    ServerInfo::read(c"persistence").field(name) == Some("0")
}

impl Ctx {
    fn run(&mut self, mode: CallMode, command: &CStr, arguments: &[&Str]) -> Option<CallReply> {
        let format = match mode {
            CallMode::Local => c"Ev",
            CallMode::Replicated => c"E!v",
            CallMode::AsClientWrite => c"ESv",
        };
        let array = as_array(arguments.iter().copied());
        // SAFETY: the arguments match the format. The reply is null, or ours to free.
        let reply = unsafe {
            api!(RedisModule_Call)(self.raw(), command.as_ptr(), format.as_ptr(), array.as_ptr(), array.len())
        };
        (!reply.is_null()).then(|| CallReply(reply))
    }

    /// See `CallReply::text` for what it gives.
    pub fn call(&mut self, mode: CallMode, command: &CStr, arguments: &[&Str]) -> Result<Vec<u8>, Error> {
        self.run(mode, command, arguments)
            .ok_or_else(|| Error::syntax(format_args!("cannot run {command:?}")))?
            .text()
    }

    /// The reply of a command without arguments, as the server has encoded it. It is never freed.
    pub fn call_for_good(&mut self, command: &CStr) -> Option<&'static CallReply> {
        let reply = self.run(CallMode::Local, command, &[])?;
        reply.text().is_ok().then(|| &*Box::leak(reply.into()))
    }

    /// For a command that sends no reply, which the server would crash trying to parse.
    pub fn call_silent(&mut self, command: &CStr, arguments: &[&Str]) {
        self.run(CallMode::Local, command, arguments);
    }

    /// Whether the server has a command by this name, which must be one that needs arguments.
    pub fn has_command(&mut self, command: &CStr) -> bool {
        // SAFETY: the format is empty. Without arguments the command is refused, so there is no reply to free.
        unsafe { api!(RedisModule_Call)(self.raw(), command.as_ptr(), c"".as_ptr()) };
        io::Error::last_os_error().kind() != io::ErrorKind::NotFound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_online_replica_with_a_port_counts_whatever_address_it_gives() {
        assert_eq!(
            if_online("ip=::1,port=1,state=online,offset=70,lag=0,type=replica"),
            Some(("::1:1".into(), 70))
        );
        assert_eq!(
            if_online("ip=a,port=1,state=online,offset=99,port=1,state=send_bulk,offset=0,lag=0"),
            None
        );
        assert_eq!(if_online("ip=127.0.0.1,port=0,state=online,offset=0,lag=0"), None);
    }
}
