//! What an operator meets: rights, bad input, memory, monitoring and load.

mod acl;
mod arguments;
mod collisions;
mod counters;
mod freed_values;
mod full_memory;
mod io_threads;
mod leaks;
mod loading;
mod maxmemory;
mod memory;
mod monitoring;
mod permissions;
mod starvation;
