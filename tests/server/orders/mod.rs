//! The life of an order: holds, payments, refunds and amendments.

mod amendments;
mod cart_failures;
mod cart_settling;
mod consumer;
mod holds;
mod imports;
mod late_payments;
mod lost_units;
mod order_data;
