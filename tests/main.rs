//! Tests against real servers. `make test` finds one; `REDIS_SERVER` names another.

mod bits;
mod bloom;
mod bloom_ageing;
mod bloom_transfer;
mod clients;
mod cluster_faults;
mod cluster_scan;
mod cluster_sets;
mod distinct;
mod documents;
mod faults;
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
