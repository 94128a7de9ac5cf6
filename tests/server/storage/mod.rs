//! What is saved, and what a server does with it when it starts again.

mod damaged;
mod failed_saves;
mod formats;
mod scenes;
mod upheavals;
