//! What `CONFIG SET seckill.*` sets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReplicas {
    /// Every replica that is in step.
    Auto,
    Count(usize),
}

#[derive(Clone, Copy)]
pub struct Config {
    pub wait_replicas: WaitReplicas,
    pub wait_timeout_ms: u64,
    pub replica_grace_ms: u64,
    pub stops_after_loss: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            wait_replicas: WaitReplicas::Auto,
            wait_timeout_ms: 1000,
            // Sentinel demotes an old primary 11 seconds after it has promoted the new one.
            replica_grace_ms: 15_000,
            stops_after_loss: true,
        }
    }
}
