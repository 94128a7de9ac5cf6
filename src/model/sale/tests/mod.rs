//! The sale's own tests: random commands against a naive model, and the store at size and under load.

mod cases;
mod consumer;
mod damage;
mod naive;
mod naive_units;
mod pace;
mod random;
mod shop;
mod size;
mod steps;
mod units;
mod world;
