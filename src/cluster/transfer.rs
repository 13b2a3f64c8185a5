//! One message of any size over a link that may lose packets.
//!
//! Nothing is resent on a guess, which would pile data up behind a node that is only slow. A
//! sender that hears nothing sends a probe, and the answer says where to go on from.

use super::packet::Body;
use super::pool::{Buffer, Pool, PoolError};
use bytes::Bytes;

pub const CHUNK_BYTES: usize = 1 << 20;

/// A message up to this size is one packet, which neither waits for room nor is acknowledged.
pub const SMALL_BYTES: usize = 32 << 10;

/// A head of its own, and a body that several messages may share.
#[derive(Clone, Default)]
pub struct Message {
    pub head: Bytes,
    pub body: Bytes,
}

impl Message {
    fn len(&self) -> usize {
        self.head.len() + self.body.len()
    }
}

pub struct Sender {
    message: Message,
    acknowledged: usize,
    /// `None` until the first packet, which even an empty message has.
    sent: Option<usize>,
}

impl Sender {
    pub fn new(message: Message) -> Self {
        Self { message, acknowledged: 0, sent: None }
    }

    pub fn is_small(&self) -> bool {
        self.message.len() <= SMALL_BYTES
    }

    pub fn in_flight(&self) -> usize {
        if self.is_small() { 0 } else { self.sent.unwrap_or(0).saturating_sub(self.acknowledged) }
    }

    pub fn has_more(&self) -> bool {
        self.sent.is_none_or(|sent| sent < self.message.len())
    }

    pub fn is_delivered(&self) -> bool {
        !self.has_more() && (self.is_small() || self.acknowledged == self.message.len())
    }

    pub fn next_chunk(&mut self) -> Body {
        let (Message { head, body }, offset) = (&self.message, self.sent.unwrap_or(0));
        let end = self.message.len().min(offset + CHUNK_BYTES);
        let bytes = match (offset.checked_sub(head.len()), end.checked_sub(head.len())) {
            (Some(start), Some(end)) => body.slice(start..end),
            (None, Some(end)) => [&head[offset..], &body[..end]].concat().into(),
            (_, None) => head.slice(offset..end),
        };
        self.sent = Some(end);
        Body::Data { total: self.message.len() as u64, offset: offset as u64, bytes }
    }

    pub fn probe(&self) -> Option<Body> {
        self.sent.map(|sent| Body::Probe { sent: sent as u64 })
    }

    pub fn acknowledge(&mut self, received: u64, probed: u64) {
        let (was_lost, received) = (received < probed, self.message.len().min(received as usize));
        if was_lost {
            (self.acknowledged, self.sent) =
                (received, Some(received).filter(|&received| received > 0));
        } else if received > self.acknowledged {
            (self.acknowledged, self.sent) = (received, self.sent.max(Some(received)));
        }
    }
}

pub struct Receiver {
    buffer: Buffer,
    total: usize,
}

impl Receiver {
    pub fn new(total: u64, pool: &Pool) -> Result<Self, PoolError> {
        let total = total as usize;
        Ok(Self { buffer: pool.buffer(total)?, total })
    }

    /// Takes a chunk if it is the next one.
    pub fn accept(&mut self, total: u64, offset: u64, bytes: &[u8]) {
        if (total, offset) == (self.total as u64, self.received())
            && bytes.len() <= self.total - self.buffer.bytes.len()
        {
            self.buffer.bytes.extend_from_slice(bytes);
        }
    }

    pub fn received(&self) -> u64 {
        self.buffer.bytes.len() as u64
    }

    pub fn is_complete(&self) -> bool {
        self.buffer.bytes.len() == self.total
    }

    pub fn finish(self) -> Result<Bytes, PoolError> {
        self.buffer.freeze()
    }
}
