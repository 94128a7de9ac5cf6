//! Flash sales and fenced locks as atomic Redis commands.
