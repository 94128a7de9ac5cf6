//! Batches, the life of an order, the queue, and the kinds of lock.
