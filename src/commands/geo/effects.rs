//! How a change to an index ends, and how replicas learn of it.
//!
//! Only a primary decides that a member has expired. What it propagates names each member that it
//! placed or removed, so a replay needs no clock.

use super::APPLY;
use super::error::GeoError;
use crate::host::{Call, KeyMut, Result, Server, clock};
use crate::structures::geo::record::{self, Record};
use crate::structures::geo::{Index, MAX_MEMBERS};
use std::ffi::CStr;

/// The expired members that one step of the sweep reclaims.
const SWEEP_STEP: usize = 64;

/// The index at `key`, created if need be, once it is known to have room for `records`.
pub fn index_with_room<'k>(
    key: &'k mut KeyMut,
    records: &[Record],
    server: &Server,
) -> Result<&'k mut Index> {
    let placed = records.iter().filter(|record| record.placement.is_some());
    let empty = Index::default();
    let index = key.get()?.unwrap_or(&empty);
    if index.stored_len() + placed.clone().count() > MAX_MEMBERS {
        return Err(GeoError::TooManyMembers.into());
    }
    index.admit(placed.map(|record| record.name), server)?;
    key.holding_or_set(Index::default)
}

/// Ends a write that has made `changes`. It reclaims more members than it can have added, so
/// writes alone keep up with expiry.
pub fn conclude(
    key: KeyMut,
    changes: &[Record],
    server: &Server,
    now_ms: u64,
    event: &CStr,
) -> Result {
    if changes.is_empty() {
        return Ok(());
    }
    reclaim_and_commit(key, changes, changes.len() + 1, server, now_ms, event)
}

pub fn sweep(key: KeyMut, server: &Server) -> bool {
    let now_ms = clock::now_ms();
    key.holding::<Index>().is_some_and(|index| index.len(now_ms) < index.stored_len())
        && reclaim_and_commit(key, &[], SWEEP_STEP, server, now_ms, c"geo.expired").is_ok()
}

fn reclaim_and_commit(
    mut key: KeyMut,
    changes: &[Record],
    most: usize,
    server: &Server,
    now_ms: u64,
    event: &CStr,
) -> Result {
    let name = key.name();
    match key.get_mut::<Index>()?.filter(|index| index.len(now_ms) > 0) {
        Some(index) => {
            let reclaimed = index.reclaim(most, now_ms);
            let removals = reclaimed.iter().map(|name| Record::removal(name));
            record::pack(changes.iter().copied().chain(removals), |piece| {
                server.propagate(APPLY.name, name, &[piece])
            });
        }
        None => {
            key.delete();
            server.propagate(c"UNLINK", name, &[]);
        }
    }
    key.commit(event);
    Ok(())
}

/// `SBX.GEO key records`
pub fn replay(call: &mut Call) -> Result {
    let mut key = call.db.write(call.args.required()?);
    let records = record::unpack(call.args.required()?.bytes())?;
    let index = index_with_room(&mut key, &records, &call.server)?;
    index.for_each_prefetched(&records, Index::apply);
    if index.stored_len() == 0 {
        key.delete();
    }
    call.server.propagate_verbatim();
    key.commit(if records[0].placement.is_some() { c"geo.add" } else { c"geo.rem" });
    call.reply.ok();
    Ok(())
}
