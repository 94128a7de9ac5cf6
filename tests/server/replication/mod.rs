//! Replicas, failovers, and replies that wait for replicas.

mod apply;
mod defaults;
mod events;
mod failover;
mod held_replies;
mod nowait;
mod replicas;
mod unapplied_writes;
