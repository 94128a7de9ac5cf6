//! Sales whose units have names.

mod codes;
mod mistakes;
mod seats;
mod storage;
