//! What is saved, and what a server does with it when it starts again.

mod copies;
mod damaged;
mod failed_saves;
mod formats;
mod lost_writes;
mod scenes;
mod upheavals;
