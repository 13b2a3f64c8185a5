//! All the state of a `SLOT.SCAN`, and how it moves from node to node.
//!
//! A scan makes passes: each is one node's whole `SCAN`, after which the slots that it is sure to
//! have covered are struck off. What is left, for whatever reason, is covered by a later pass.
//!
//! A slot in migration has keys on two nodes, and may stay so. Its keys move only one way, so a
//! pass on the source and then one on the target cover it, if the source confirms afterwards that
//! none came back.
//!
//! As text, a cursor is decimal digits: `1`, then numbers in octal that each end in `8`, of which
//! the last is a checksum, then digits that make a cluster route it to the node whose turn it is.

use super::arrivals::Mark;
use crate::cluster::{ClusterError, Primary, Topology};
use crate::host::bus::NodeId;
use crate::structures::batch::Short;
use crate::structures::slot::{self, SLOTS, STEERING_DIGITS};
use roaring::RoaringBitmap;
use smallvec::smallvec;
use xxhash_rust::xxh3::xxh3_64;

/// Enough of a node's id to tell it from the others.
type NodeTag = u64;

fn tag_of(id: &NodeId) -> NodeTag {
    xxh3_64(id) >> 31
}

/// A slot in migration whose source has had its pass.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Handover {
    slot: u16,
    source: NodeTag,
    /// The start of that pass.
    mark: Mark,
    /// Once the target has had its pass too.
    target: Option<NodeTag>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    remaining: RoaringBitmap,
    /// The node whose turn it is.
    node: NodeTag,
    /// The start of its pass, and the server's own cursor.
    pub pass: Option<(Mark, u64)>,
    handover: Option<Handover>,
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

    /// The text, but for its steering digits.
    pub fn write(&self) -> Vec<u8> {
        let (mark, position) = self.pass.unwrap_or((Mark { run: 0, arrivals: 0 }, 0));
        let mut numbers: Short<_> =
            smallvec![self.node, self.pass.is_some().into(), mark.run, mark.arrivals, position];
        match self.handover {
            None => numbers.push(0),
            Some(Handover { slot, source, mark, target }) => numbers.extend([
                1 + u64::from(slot),
                source,
                mark.run,
                mark.arrivals,
                target.map_or(0, |target| target + 1),
            ]),
        }
        // The lengths of the runs of slots, in turn done and remaining.
        let (mut runs, mut end) = (self.remaining.iter(), 0);
        while let Some(run) = runs.next_range() {
            numbers.extend([run.start() - end, run.end() + 1 - run.start()].map(u64::from));
            end = run.end() + 1;
        }
        numbers.extend(Some(u64::from(SLOTS) - u64::from(end)).filter(|&done| done > 0));
        numbers.push(checksum(&numbers));

        let mut text = Vec::with_capacity(96);
        text.push(b'1');
        for number in numbers {
            text.extend(
                (0..=number.max(1).ilog2() / 3)
                    .rev()
                    .map(|digit| b'0' + (number >> (3 * digit) & 7) as u8),
            );
            text.push(b'8');
        }
        text
    }

    /// The text, which a cluster routes to `primary` if that has a slot to route by.
    pub fn write_for(&self, primary: &Primary, topology: &Topology) -> Vec<u8> {
        let is_settled =
            |slot: &u16| topology.migrating.iter().all(|(migrating, _)| migrating != slot);
        let mut text = self.write();
        slot::steer(
            &mut text,
            primary.slots.iter().cloned().flatten().rfind(is_settled).unwrap_or(0),
        );
        text
    }

    pub fn read(text: &[u8]) -> Option<Self> {
        let mut fields = text.strip_prefix(b"1")?.split(|&digit| digit == b'8');
        fields.next_back().filter(|steering| {
            [0, STEERING_DIGITS].contains(&steering.len())
                && steering.iter().all(u8::is_ascii_digit)
        })?;
        let mut numbers: Short<u64> = fields
            .take(2 * usize::from(SLOTS))
            .map(|field| btoi::btou_radix(field, 8).ok())
            .collect::<Option<_>>()?;
        numbers.pop().filter(|&sum| sum == checksum(&numbers))?;

        let mut numbers = numbers.into_iter();
        let mut next = || numbers.next();
        let (node, has_pass, mark, position) =
            (next()?, next()? == 1, Mark { run: next()?, arrivals: next()? }, next()?);
        let handover = match next()?.checked_sub(1) {
            None => None,
            Some(slot) => {
                let slot = u16::try_from(slot).ok().filter(|&slot| slot < SLOTS)?;
                Some(Handover {
                    slot,
                    source: next()?,
                    mark: Mark { run: next()?, arrivals: next()? },
                    target: next()?.checked_sub(1),
                })
            }
        };
        let (mut remaining, mut start) = (RoaringBitmap::new(), 0_u32);
        for (len, remains) in numbers.zip([false, true].into_iter().cycle()) {
            let end = start.checked_add(len.try_into().ok()?).filter(|&end| end <= SLOTS.into())?;
            if remains {
                remaining.insert_range(start..end);
            }
            start = end;
        }
        (start == SLOTS.into()).then_some(Self {
            remaining,
            node,
            pass: has_pass.then_some((mark, position)),
            handover,
        })
    }
}

fn checksum(numbers: &[u64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(numbers)) >> 40
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_survives_as_text_and_damage_is_noticed() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mark = Mark { run: random.u64(..), arrivals: random.u64(..9) };
            let handover = Handover {
                slot: random.u16(..SLOTS),
                source: 5,
                mark,
                target: random.bool().then_some(0),
            };
            let mut cursor = Cursor {
                node: 7,
                pass: random.bool().then_some((mark, u64::MAX)),
                handover: random.bool().then_some(handover),
                ..Cursor::start()
            };
            (0..random.usize(..50)).for_each(|_| {
                cursor.remaining.remove(random.u32(..2) * 16_380 + random.u32(..4));
            });
            let mut text = cursor.write();
            assert_eq!(Cursor::read(&text), Some(cursor));
            assert_eq!(Cursor::read(&text[..random.usize(..text.len())]), None);
            let position = random.usize(..text.len());
            text[position] ^= 1;
            assert_eq!(Cursor::read(&text), None);
        }
    }
}
