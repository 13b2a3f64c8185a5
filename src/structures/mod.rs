//! The data structures: plain Rust that knows nothing of the server, and is told the time.

pub mod bitmap;
pub mod bloom;
pub mod chunked;
pub mod count_min;
pub mod cuckoo;
pub mod distinct;
pub mod geo;
pub mod grid;
mod hash;
pub mod limiter;
pub mod slot;
pub mod t_digest;
pub mod top_k;
