//! Every sample of every stored type, through every fault. `SOAK=1` makes the runs long.

mod access;
mod bus;
mod corruption;
mod formats;
mod grammar;
mod history;
mod ingredients;
mod operations;
mod pressure;
mod random;
mod replication;

/// `short` in CI, and `long` under `make soak`.
fn effort(short: usize, long: usize) -> usize {
    if std::env::var_os("SOAK").is_some() { long } else { short }
}
