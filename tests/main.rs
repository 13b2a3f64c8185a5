//! Tests against real servers. `make test` finds one; `REDIS_SERVER` names another.

mod bits;
mod bloom;
mod bloom_ageing;
mod bloom_transfer;
mod clients;
mod cluster_faults;
mod cluster_scan;
mod cluster_sets;
mod count_min;
mod cuckoo;
mod distinct;
mod documents;
mod faults;
mod geo;
mod harness;
mod item_lists;
mod limiter;
mod loading;
mod memory;
mod migration;
mod persistence;
mod samples;
mod signals;
mod slot;
mod t_digest;
mod top_k;
