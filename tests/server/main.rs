//! Behaviour on real servers, a file for each topic. `REDIS_SERVER` picks the binary.
