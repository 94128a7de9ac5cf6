//! The manual says what the server does.

mod cart_recipe;
mod manual;
mod recipes;
mod replay;
