//! Faults where two things meet, and replies that wait for replicas.

mod counters;
mod failed_saves;
mod flood;
mod freed_values;
mod held_replies;
mod idle_work;
mod inner_watchdogs;
mod io_threads;
mod loading;
mod many_keys;
mod maxmemory;
mod pace;
mod permissions;
mod starvation;
mod steps;
mod unapplied_writes;
mod upgrades;
