//! All the state of a `SLOT.SCAN`, and how it moves from node to node.
//!
//! A scan makes passes: each is one node's whole `SCAN`, after which the slots that it is sure to
//! have covered are struck off. What is left, for whatever reason, is covered by a later pass.
//!
//! A slot in migration has keys on two nodes, and may stay so. Its keys move only one way, so a
//! pass on the source and then one on the target cover it, if the source confirms afterwards that
//! none came back.

use super::arrivals::Mark;
use crate::cluster::{ClusterError, Primary, Topology};
use crate::structures::slot::SLOTS;
use host::bus::NodeId;
use roaring::RoaringBitmap;
use xxhash_rust::xxh3::xxh3_64;

/// Enough of a node's id to tell it from the others.
type NodeTag = u64;

fn tag_of(id: &NodeId) -> NodeTag {
    xxh3_64(id) >> 31
}

/// A slot in migration whose source has had its pass.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Handover {
    pub slot: u16,
    pub source: NodeTag,
    /// The start of that pass.
    pub mark: Mark,
    /// Once the target has had its pass too.
    pub target: Option<NodeTag>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    pub remaining: RoaringBitmap,
    /// The node whose turn it is.
    pub node: NodeTag,
    /// The start of its pass, and the server's own cursor.
    pub pass: Option<(Mark, u64)>,
    pub handover: Option<Handover>,
}

impl Cursor {
    pub fn start() -> Self {
        let mut remaining = RoaringBitmap::new();
        remaining.insert_range(..u32::from(SLOTS));
        Self { remaining, node: 0, pass: None, handover: None }
    }

    pub fn is_finished(&self) -> bool {
        self.remaining.is_empty()
    }

    pub fn wants_every_slot(&self) -> bool {
        self.handover.is_none() && self.remaining.len() == u64::from(SLOTS)
    }

    /// Leaves out every other slot.
    pub fn keep_only(&mut self, slot: u16) {
        self.remaining &= RoaringBitmap::from([u32::from(slot)]);
    }

    /// Whether the present pass should return keys of `slot`.
    #[inline]
    pub fn wants(&self, slot: u16) -> bool {
        self.handover.map_or(self.remaining.contains(slot.into()), |handover| handover.slot == slot)
    }

    /// Whether the node whose turn it is has keys to go through, and not just something to confirm.
    pub fn needs_pass(&self) -> bool {
        self.handover.is_none_or(|handover| handover.target.is_none())
    }

    /// The node whose turn it is. If that is no primary any more, the turn goes to one with slots
    /// that are left, `me` if possible.
    pub fn turn<'t>(
        &mut self,
        topology: &'t Topology,
        me: &NodeId,
    ) -> Result<&'t Primary, ClusterError> {
        let working = || topology.primaries.iter().filter(|primary| !primary.has_failed);
        let has_work = |primary: &&Primary| {
            primary.slots.iter().any(|slots| {
                self.remaining
                    .range_cardinality(u32::from(*slots.start())..=u32::from(*slots.end()))
                    > 0
            })
        };
        if let Some(primary) = working()
            .find(|primary| tag_of(&primary.id) == self.node)
            .filter(|primary| self.handover.is_some() || has_work(primary))
        {
            return Ok(primary);
        }
        let next = working().filter(has_work).min_by_key(|primary| primary.id != *me);
        let next = next.ok_or(ClusterError::NoOwner(self.remaining.min().unwrap_or(0) as u16))?;
        (self.node, self.pass, self.handover) = (tag_of(&next.id), None, None);
        Ok(next)
    }

    /// Ends the turn of `me`, whose own view `topology` is.
    pub fn end_turn(&mut self, topology: &Topology, me: &NodeId) {
        let owned = topology.primary(me).map_or(&[][..], |primary| &primary.slots);
        let target_of = |slot| {
            topology
                .migrating
                .iter()
                .find(|(migrating, _)| *migrating == slot)
                .map(|(_, target)| tag_of(target))
        };
        let (pass, handover) = (self.pass.take(), self.handover.take());
        self.node = 0;

        if let Some(Handover { slot, mark, target: target @ Some(_), .. }) = handover {
            if target_of(slot) == target && mark.holds_for(slot) {
                self.remaining.remove(slot.into());
            }
        } else if let Some(handover) =
            handover.filter(|handover| topology.importing.contains(&handover.slot))
        {
            (self.node, self.handover) =
                (handover.source, Some(Handover { target: Some(tag_of(me)), ..handover }));
        } else if let Some((mark, _)) = pass {
            let passed = owned
                .iter()
                .cloned()
                .flatten()
                .filter(|&slot| handover.is_none_or(|handover| handover.slot == slot));
            for slot in passed.filter(|&slot| mark.holds_for(slot)) {
                match target_of(slot) {
                    None => _ = self.remaining.remove(slot.into()),
                    Some(target) if self.remaining.contains(slot.into()) => {
                        (self.node, self.handover) = (
                            target,
                            Some(Handover { slot, source: tag_of(me), mark, target: None }),
                        );
                    }
                    Some(_) => {}
                }
            }
        }
    }
}
