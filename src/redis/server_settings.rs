//! The server's own settings that matter to the module. `CONFIG` may have been renamed, so each has a
//! cautious stand-in.

use std::env;
use std::path::PathBuf;

use super::call::{CallMode, ServerInfo};
use super::context::{Ctx, server_version};
use super::state_file;
use super::string::Str;
use crate::engine::host::AofMode;

#[derive(Default)]
pub struct ServerSettings {
    pub has_io_threads: bool,
    /// What the AOF does while it is on.
    pub aof_mode: AofMode,
    pub syncs_in_background: bool,
    pub saves_snapshots: bool,
    pub may_evict: bool,
    pub cluster_timeout_ms: u64,
    pub state_file: PathBuf,
    snapshot: PathBuf,
    aof_manifest: PathBuf,
}

impl ServerSettings {
    pub fn read(ctx: &mut Ctx) -> Self {
        let mut get = |name: &str| {
            let value = ctx.call(CallMode::Local, c"CONFIG", &[&Str::new("GET"), &Str::new(name)]).ok()?;
            Some(String::from_utf8_lossy(&value).into_owned())
        };
        let has_io_threads = get("io-threads").as_deref() != Some("1");
        let policy = get("appendfsync");
        let is_always = policy.as_deref() == Some("always");
        let syncs_every_write = is_always && get("no-appendfsync-on-rewrite").as_deref() == Some("no");
        let folder = env::current_dir().unwrap_or_default();
        let [snapshot, aof_folder, aof] = [
            ("dbfilename", "dump.rdb"),
            ("appenddirname", "appendonlydir"),
            ("appendfilename", "appendonly.aof"),
        ]
        .map(|(name, usual)| get(name).unwrap_or_else(|| usual.to_owned()));
        let info = ServerInfo::read(c"server");
        let port = info.field(c"tcp_port").unwrap_or("0");
        // Redis 7 writes the AOF before its I/O threads answer. Valkey does so only with `always`.
        let threads_answer_first =
            if info.field(c"valkey_version").is_some() { !is_always } else { server_version() >= (8, 0, 0) };
        Self {
            has_io_threads,
            aof_mode: match syncs_every_write {
                _ if has_io_threads && threads_answer_first => AofMode::AfterReplies,
                true => AofMode::Synced,
                false => AofMode::MayBePutOff,
            },
            syncs_in_background: policy.is_none_or(|policy| policy == "everysec"),
            saves_snapshots: get("save").is_none_or(|points| !points.is_empty()),
            may_evict: get("maxmemory-policy").as_deref() != Some("noeviction"),
            cluster_timeout_ms: get("cluster-node-timeout").and_then(|ms| ms.parse().ok()).unwrap_or(15_000),
            state_file: folder.join(format!("seckill-{port}-{snapshot}.state")),
            snapshot: folder.join(snapshot),
            aof_manifest: folder.join(aof_folder).join(format!("{aof}.manifest")),
        }
    }

    pub fn snapshot_id(&self) -> u64 {
        state_file::snapshot_id(&self.snapshot)
    }

    pub fn snapshot_version(&self) -> Option<(u64, i64, i64)> {
        state_file::version_of(&self.snapshot)
    }

    pub fn aof_position(&self) -> [u64; 2] {
        state_file::aof_position(&self.aof_manifest)
    }
}
