//! To give its topology the server goes through every slot, so jobs share a recent one.
//! A stale one gives no wrong answer: whoever is asked for a key checks that it has the slot.

use super::keys;
use super::topology::Topology;
use host::{Result, task};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Far less than it takes a node to notice that another has failed.
const KEPT: Duration = Duration::from_millis(100);

thread_local!(static RECENT: RefCell<Option<(Instant, Rc<Topology>)>> = const { RefCell::new(None) });

fn read() -> Result<Rc<Topology>> {
    let topology = Rc::new(task::with_server(|background| keys::topology(&background.server))?);
    RECENT.set(Some((Instant::now(), topology.clone())));
    Ok(topology)
}

/// Runs `job`, which must change nothing if it fails. If a remembered topology may be why it did,
/// it runs again, unless it has used up its time.
pub async fn routed<T>(job: impl AsyncFn(&Topology) -> Result<T>) -> Result<T> {
    let started = Instant::now();
    let recent = RECENT.with_borrow(Clone::clone).filter(|(read_at, _)| started - *read_at < KEPT);
    let Some((_, recent)) = recent else { return job(&*read()?).await };
    let outcome = job(&recent).await;
    if outcome.is_ok() || started.elapsed().as_millis() >= super::TIMEOUT_MS.integer().into() {
        return outcome;
    }
    let present = read()?;
    if present == recent { outcome } else { job(&present).await }
}
