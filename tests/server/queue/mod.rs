//! The queue and the draw.

mod draw;
mod joining;
mod serving;
