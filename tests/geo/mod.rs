//! `GEO.*`. Searches are tested against brute force beside the structure.

mod commands;
mod expiry;
mod stock;

/// `lon lat name` for each of `numbers`, in a town.
fn town(prefix: &str, numbers: std::ops::Range<u32>) -> String {
    let member = |n| format!("2.{:03} 48.{:03} {prefix}{n} ", n * 7919 % 997, n * 104_729 % 991);
    numbers.map(u64::from).map(member).collect()
}
