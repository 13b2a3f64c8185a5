//! A sum that any thread may change. The main thread, which nearly always does, needs no locked
//! instruction for it: one would wait for the cache misses of the value before.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);

fn this_thread() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

pub(super) fn note_main_thread() {
    MAIN_THREAD.store(this_thread(), Relaxed);
}

/// Each part wraps.
pub(super) struct Total {
    of_main_thread: AtomicUsize,
    of_others: AtomicUsize,
}

impl Total {
    pub const fn new() -> Self {
        Self { of_main_thread: AtomicUsize::new(0), of_others: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn change(&self, gained: usize, lost: usize) {
        let (change, own) = (gained.wrapping_sub(lost), &self.of_main_thread);
        if this_thread() == MAIN_THREAD.load(Relaxed) {
            own.store(own.load(Relaxed).wrapping_add(change), Relaxed);
        } else {
            self.of_others.fetch_add(change, Relaxed);
        }
    }

    pub fn get(&self) -> usize {
        self.of_main_thread.load(Relaxed).wrapping_add(self.of_others.load(Relaxed))
    }
}
