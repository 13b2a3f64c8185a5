//! Tests against real servers. `make test` finds one; `REDIS_SERVER` names another.

mod bloom;
mod bloom_ageing;
mod bloom_transfer;
mod distinct;
mod documents;
mod geo;
mod harness;
mod item_lists;
mod limiter;
mod loading;
mod memory;
mod persistence;
mod samples;
mod signals;
mod slot;
