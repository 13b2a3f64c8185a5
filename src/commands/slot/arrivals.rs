//! When keys last came into each slot from elsewhere. `SCAN` misses no key that is here throughout,
//! so a pass covers a slot if, at its end, all the slot's keys are here and none came meanwhile.

use crate::structures::slot::{SLOTS, slot_of};
use host::{Server, bus};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Tells this process from any other, whose `SCAN` cursors would mean something else.
static RUN: LazyLock<u64> = LazyLock::new(|| bus::random_number() >> 24);

static ARRIVALS: AtomicU64 = AtomicU64::new(0);
static LAST_IN_ANY_SLOT: AtomicU64 = AtomicU64::new(0);
static LAST_IN_SLOT: [AtomicU64; SLOTS as usize] = [const { AtomicU64::new(0) }; SLOTS as usize];

/// A moment in the life of one process.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mark {
    pub run: u64,
    pub arrivals: u64,
}

impl Mark {
    pub fn now(server: &Server) -> Self {
        // Watching costs a little on other commands, so it waits for the first scan.
        if server.is_clustered() {
            bus::watch_arrivals(|key| {
                let last =
                    key.map_or(&LAST_IN_ANY_SLOT, |key| &LAST_IN_SLOT[usize::from(slot_of(key))]);
                last.store(ARRIVALS.fetch_add(1, Relaxed) + 1, Relaxed);
            });
        }
        Self { run: *RUN, arrivals: ARRIVALS.load(Relaxed) }
    }

    pub fn this_run() -> u64 {
        *RUN
    }

    pub fn is_of_this_run(self) -> bool {
        self.run == *RUN
    }

    /// Whether no key has come into `slot` since.
    pub fn holds_for(self, slot: u16) -> bool {
        self.is_of_this_run()
            && LAST_IN_SLOT[usize::from(slot)].load(Relaxed).max(LAST_IN_ANY_SLOT.load(Relaxed))
                <= self.arrivals
    }
}
