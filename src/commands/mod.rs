//! The commands, by family. A handler parses, calls a structure, propagates and replies.

pub mod bits;
pub mod bloom;
mod chunks;
pub mod distinct;
pub mod geo;
mod lifetime;
pub mod limiter;
pub mod slot;
