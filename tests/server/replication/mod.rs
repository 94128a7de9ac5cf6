//! Replicas, failovers, and replies that wait for replicas.

mod apply;
mod failover;
mod held_replies;
mod replicas;
mod unapplied_writes;
