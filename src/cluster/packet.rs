//! What one bus message says. All numbers are 8 little-endian bytes.
//!
//! ```text
//! | version | kind | leg | call | serial | the kind's numbers | its bytes |
//! |    1    |  1   |  1  |  8   |   8    |
//! ```
//!
//! Every version keeps these first five fields, and `Abort`'s kind, so that any can refuse another.

use base::stored::{DecodeError, Reader, Writer, take};
use bytes::Bytes;

pub const VERSION: u8 = 1;

/// Which of a call's two messages a packet is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leg {
    Request,
    Response,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Packet {
    /// Chosen by the node that asks.
    pub call: u64,
    pub leg: Leg,
    /// Tells apart two responses to one call, which may have read different data.
    pub serial: u64,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Its sender gives up on the message. A node that will not answer says why.
    Abort { reason: Bytes },
    /// Part of the message.
    Data { total: u64, offset: u64, bytes: Bytes },
    /// Asks what has become of the first `sent` bytes.
    Probe { sent: u64 },
    /// The receiver has the first `received` bytes. After a probe, it lacks the rest of `probed`.
    Ack { received: u64, probed: u64 },
    /// From a node with another version of the protocol.
    Foreign { version: u8 },
}

impl Packet {
    pub fn write(&self, out: &mut Vec<u8>) {
        let (kind, numbers, bytes): (u8, &[u64], &[u8]) = match &self.body {
            Body::Abort { reason } => (0, &[], reason),
            Body::Data { total, offset, bytes } => (1, &[*total, *offset], bytes),
            Body::Probe { sent } => (2, &[*sent], &[]),
            Body::Ack { received, probed } => (3, &[*received, *probed], &[]),
            Body::Foreign { .. } => unreachable!("only other nodes write those"),
        };
        out.extend([VERSION, kind, self.leg as u8]);
        [self.call, self.serial].iter().chain(numbers).for_each(|&number| out.unsigned(number));
        out.extend_from_slice(bytes);
    }

    pub fn read(message: &Bytes) -> Result<Self, DecodeError> {
        let mut input = &message[..];
        let [version, kind, leg] = take(&mut input)?;
        let (leg, call, serial) = (
            if leg == 0 { Leg::Request } else { Leg::Response },
            input.unsigned()?,
            input.unsigned()?,
        );
        let body = match kind {
            0 => Body::Abort { reason: message.slice_ref(input) },
            _ if version != VERSION => Body::Foreign { version },
            1 => Body::Data {
                total: input.unsigned()?,
                offset: input.unsigned()?,
                bytes: message.slice_ref(input),
            },
            2 => Body::Probe { sent: input.unsigned()? },
            3 => Body::Ack { received: input.unsigned()?, probed: input.unsigned()? },
            _ => return Err(DecodeError::Corrupt("the kind of packet is unknown")),
        };
        Ok(Self { call, leg, serial, body })
    }
}
