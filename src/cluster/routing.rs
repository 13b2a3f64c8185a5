//! Finding a key's node. To give its topology the server goes through every slot, so jobs share a
//! recent one. A stale one gives no wrong answer: whoever is asked for a key checks that it has the slot.

use super::error::ClusterError;
use super::topology::{Primary, Topology};
use super::turn::Turn;
use crate::structures::slot::slot_of;
use host::{Db, Result, Server, bus, task};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Far less than it takes a node to notice that another has failed.
const KEPT: Duration = Duration::from_millis(100);

thread_local!(static RECENT: RefCell<Option<(Instant, Rc<Topology>)>> = const { RefCell::new(None) });

pub fn topology(db: &mut Db, server: &Server) -> Result<Topology> {
    if !server.is_clustered() {
        return Ok(Topology::alone(bus::my_id()));
    }
    // Not `CLUSTER SLOTS`, which some servers cannot run from a timer.
    let nodes = db.require_query(c"CLUSTER", &[b"NODES"])?;
    Ok(Topology::parse(&String::from_utf8_lossy(nodes.strings().next().unwrap_or_default())))
}

fn present_topology() -> Result<Rc<Topology>> {
    let present = Rc::new(task::with_server(|it| topology(&mut it.db, &it.server))?);
    RECENT.set(Some((Instant::now(), present.clone())));
    Ok(present)
}

pub fn recent_topology() -> Result<Rc<Topology>> {
    match RECENT.with_borrow(Clone::clone) {
        Some((read_at, recent)) if read_at.elapsed() < KEPT => Ok(recent),
        _ => present_topology(),
    }
}

/// Runs `work`, which must change nothing if it fails. If an old topology may be why it did, it runs
/// once more.
pub async fn routed<T>(turn: &Turn, work: impl AsyncFn(&Topology) -> Result<T>) -> Result<T> {
    let recent = recent_topology()?;
    let outcome = work(&recent).await;
    if outcome.is_ok() || turn.account.needs().is_some() {
        return outcome;
    }
    let present = present_topology()?;
    if present == recent { outcome } else { work(&present).await }
}

/// The working primary that has the key's slot.
pub fn owner_of<'t>(topology: &'t Topology, name: &[u8]) -> Result<&'t Primary, ClusterError> {
    let slot = slot_of(name);
    topology.owner(slot).filter(|owner| !owner.has_failed).ok_or(ClusterError::NoOwner(slot))
}
