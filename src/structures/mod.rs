//! The data structures: plain Rust that knows nothing of the server, and is told the time.

pub mod batch;
pub mod bitmap;
pub mod bloom;
pub mod chunked;
pub mod distinct;
pub mod geo;
pub mod glob;
pub mod limiter;
pub mod memory;
pub mod murmur;
pub mod simd;
pub mod slot;
pub mod stored;
