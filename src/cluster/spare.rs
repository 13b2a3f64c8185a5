//! Large blocks that have just been freed. The allocator would give their pages back at once, and
//! faulting them in again costs more than filling them: a quarter of a count over large operands.

use host::task::Task;
use host::{UncountedBytes, timer};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

const SMALLEST_BYTES: usize = 8 << 20;

/// All are freed this long after the first is kept.
const KEPT: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Spare {
    /// The oldest first.
    blocks: VecDeque<UncountedBytes>,
    limit: usize,
    has_timer: bool,
}

thread_local!(static SPARE: RefCell<Spare> = RefCell::default());

impl Spare {
    fn bytes(&self) -> usize {
        self.blocks.iter().map(UncountedBytes::capacity).sum()
    }
}

pub fn set_limit(bytes: usize) {
    SPARE.with_borrow_mut(|spare| spare.limit = bytes);
}

pub fn bytes() -> usize {
    SPARE.with_borrow(Spare::bytes)
}

/// An empty block with room for `bytes` and not much more, if there is one.
pub fn take(bytes: usize) -> Option<UncountedBytes> {
    let fits = |block: &UncountedBytes| (bytes..=bytes + bytes / 8).contains(&block.capacity());
    SPARE.with_borrow_mut(|spare| spare.blocks.remove(spare.blocks.iter().rposition(fits)?))
}

/// One that grew as it was written would fit no later message.
pub fn keep(mut block: UncountedBytes) {
    if block.len() < SMALLEST_BYTES || block.capacity() > block.len() + block.len() / 8 {
        return;
    }
    SPARE.with_borrow_mut(|spare| {
        block.clear();
        spare.blocks.push_back(block);
        while spare.bytes() > spare.limit {
            // Freeing takes long too, and the step that let it go may be a long one.
            let oldest = spare.blocks.pop_front();
            Task::spawn(async move { drop(oldest) });
        }
        if !std::mem::replace(&mut spare.has_timer, true) {
            timer::after(KEPT, |_| {
                SPARE.with_borrow_mut(|spare| {
                    *spare = Spare { limit: spare.limit, ..Spare::default() }
                });
            });
        }
    });
}
