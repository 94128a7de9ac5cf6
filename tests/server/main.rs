//! Behaviour on real servers, a file for each topic. `REDIS_SERVER` picks the binary.

mod arguments;
mod carts;
mod damaged;
mod exclusion;
mod fixture;
mod formats;
mod holds;
mod known_failures;
mod locks;
mod looking;
mod manual;
mod manual_replay;
mod memory;
mod monitoring;
mod recipes;
mod replication;
mod retention;
mod sales;
mod stock;
mod storage;
mod streams;
mod waiters;
mod watchdogs;
