//! The data structures: plain Rust that knows nothing of the server, and is told the time.

#[cfg(target_endian = "big")]
compile_error!("stored arrays are read in place, as little-endian words");

pub mod batch;
pub mod bitmap;
pub mod bloom;
pub mod chunked;
pub mod count_min;
pub mod cuckoo;
pub mod distinct;
pub mod folded;
pub mod geo;
pub mod glob;
pub mod grid;
mod hash;
pub mod limiter;
pub mod memory;
mod pages;
pub mod simd;
pub mod slot;
pub mod stored;
pub mod t_digest;
pub mod top_k;
