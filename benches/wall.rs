//! Measures of what a client sees.

use crate::bench::{median, rounds};
use crate::harness::{Server, Setup, library};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The module, and none of the tests' debugging aids.
pub fn plain_setup() -> Setup {
    Setup { modules: vec![library("sluicebox")], ..Setup::bare() }
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The median of each side's figure, taken in turn `repeats` times a round.
pub fn in_turn(repeats: usize, mut figure: impl FnMut(bool) -> f64) -> [f64; 2] {
    let pairs: Vec<_> = (0..repeats * rounds()).map(|_| [true, false].map(&mut figure)).collect();
    [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side])).unwrap())
}

/// The longest that a `PING` to any of the servers waits during `job`, in milliseconds: the median
/// over several runs.
pub fn longest_ping_ms(servers: &[Server], mut job: impl FnMut()) -> f64 {
    let once = |_| {
        let is_done = AtomicBool::new(false);
        let watch = |server: &Server| {
            let (mut client, mut longest) = (server.client(), 0.0_f64);
            while !is_done.load(Relaxed) {
                longest = longest.max(seconds(|| client.check("PING", "PONG")));
                std::thread::sleep(Duration::from_micros(500));
            }
            longest
        };
        std::thread::scope(|scope| {
            let watchers: Vec<_> =
                servers.iter().map(|server| scope.spawn(|| watch(server))).collect();
            std::thread::sleep(Duration::from_millis(20));
            job();
            is_done.store(true, Relaxed);
            watchers.into_iter().map(|watcher| 1e3 * watcher.join().unwrap()).fold(0.0, f64::max)
        })
    };
    median((0..rounds()).map(once)).unwrap()
}
