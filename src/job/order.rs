//! Jobs with one destination run one after another, as they came. Otherwise one that had read its
//! operands earlier could overwrite the result of one that read them later.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

/// A database and a key.
type Destination = (i32, Rc<[u8]>);

thread_local! {
    /// For each destination, its jobs by number, and how to wake those that wait.
    static LINES: RefCell<BTreeMap<Destination, BTreeMap<u64, Waker>>> = RefCell::default();
    static LAST_NUMBER: Cell<u64> = const { Cell::new(0) };
}

/// The next job goes on when this is dropped.
pub struct Place {
    destination: Destination,
    number: u64,
}

pub async fn wait_for(database: i32, name: &[u8]) -> Place {
    LAST_NUMBER.set(LAST_NUMBER.get() + 1);
    let place = Place { destination: (database, name.into()), number: LAST_NUMBER.get() };
    poll_fn(|context| {
        LINES.with_borrow_mut(|lines| {
            let line = lines.entry(place.destination.clone()).or_default();
            line.insert(place.number, context.waker().clone());
            if line.keys().next() == Some(&place.number) { Poll::Ready(()) } else { Poll::Pending }
        })
    })
    .await;
    place
}

impl Drop for Place {
    fn drop(&mut self) {
        LINES.with_borrow_mut(|lines| {
            let Some(line) = lines.get_mut(&self.destination) else { return };
            let was_first = line.keys().next() == Some(&self.number);
            line.remove(&self.number);
            match line.values().next() {
                Some(next) if was_first => next.wake_by_ref(),
                Some(_) => {}
                None => _ = lines.remove(&self.destination),
            }
        });
    }
}
