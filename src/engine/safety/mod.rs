//! Keeping what was answered through a failover or a crash, and stopping where that is not sure.
//!
//! **Waiting for replicas.** A write joins the open *round*. Its reply is held, and its events wait in
//! the sale. Later in the same turn of the event loop the timer closes the round at the replication
//! offset, and sends one request that makes replicas acknowledge at once. `replicas` decides whose
//! acknowledgement counts. When those have reached the offset the round is *safe*: its events go to their
//! streams, and then its replies are sent. A round that is not safe in time fails its replies. A replica
//! that stops answering may have been promoted, so it is *missing*, and nothing is sold until it is back
//! or its grace has run.
//!
//! **Lost writes.** `persistence` counts writes in a small mapped file, which outlives the process, and
//! notes there how many of them the snapshot and the AOF have. At start-up it compares the two. If writes
//! are lost, `losses` stops sales until an operator recovers them, and `leases` refuses each lock until
//! any lease that was forgotten has ended. Eviction loses one name, and is handled in the same two files.

mod config;
mod demotions;
mod fsync_watch;
mod held_replies;
mod leases;
mod losses;
mod persistence;
mod polling;
mod recovery;
mod refusals;
mod replicas;
mod request;
mod rounds;
mod state;
pub mod state_file;
mod waiting;

pub use config::{Config, WaitReplicas};
pub use fsync_watch::FsyncWatch;
pub use persistence::{Start, Subject};
pub use request::Request;
pub use state::Safety;
pub(super) use waiting::answer;
