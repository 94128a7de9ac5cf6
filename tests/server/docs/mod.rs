//! The manual says what the server does.

mod manual;
mod recipes;
mod replay;
