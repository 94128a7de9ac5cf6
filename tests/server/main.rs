//! Behaviour on real servers, a folder for each subject. `REDIS_SERVER` picks the binary.

mod cluster;
mod docs;
mod locks;
mod operations;
mod orders;
mod queue;
mod replication;
mod sales;
mod storage;
mod support;
mod units;
