//! What one bus message says. All numbers are 8 little-endian bytes.
//!
//! ```text
//! | version | kind | leg | session | serial | received | window | sequence | frames |
//! |    1    |  1   |  1  |    8    |   8    |
//! ```
//!
//! Every version keeps these first five fields, and `Abort`'s kind and its reason after them, so
//! that any can refuse another.

use super::buffer::Message;
use super::frame::Frame;
use base::stored::{DecodeError, Reader, Writer, take};

pub const VERSION: u8 = 2;

/// Which end of a session a packet comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leg {
    Asking,
    Serving,
}

pub struct Packet {
    pub leg: Leg,
    /// Chosen by the node that asks.
    pub session: u64,
    /// Chosen by the node that serves, anew if it has forgotten the session. 0 while not known.
    pub serial: u64,
    pub body: Body,
}

pub enum Body {
    /// The session is refused.
    Abort {
        reason: String,
    },
    /// The session is not known.
    Reset,
    Segment(Segment),
    /// From a node with another version of the protocol.
    Foreign {
        version: u8,
    },
}

/// What one end of a link tells the other.
pub struct Segment {
    /// How many segments of frames it has received.
    pub received: u64,
    /// How many bytes it takes unacknowledged.
    pub window: usize,
    pub content: Content,
}

pub enum Content {
    Frames {
        sequence: u64,
        frames: Vec<Frame>,
    },
    /// Asks what has become of the first `sent` segments, and whether the other end is alive.
    Probe {
        sent: u64,
    },
    /// An acknowledgement. After a probe, it repeats that number.
    Status {
        probed: u64,
    },
}

impl Packet {
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut start = |kind| {
            out.extend([VERSION, kind, self.leg as u8]);
            out.unsigned(self.session);
            out.unsigned(self.serial);
        };
        match &self.body {
            Body::Abort { reason } => {
                start(0);
                out.extend_from_slice(reason.as_bytes());
            }
            Body::Reset => start(1),
            Body::Segment(segment) => {
                let (kind, number, frames) = match &segment.content {
                    Content::Frames { sequence, frames } => (2, *sequence, &frames[..]),
                    Content::Probe { sent } => (3, *sent, &[][..]),
                    Content::Status { probed } => (4, *probed, &[][..]),
                };
                start(kind);
                // With room for the seal, so that a large packet is not moved to append that.
                out.reserve(frames.iter().map(Frame::wire_bytes).sum::<usize>() + 64);
                for field in [segment.received, segment.window as u64, number] {
                    out.unsigned(field);
                }
                for frame in frames {
                    frame.write(out);
                }
            }
            Body::Foreign { .. } => unreachable!("only other nodes write those"),
        }
    }

    pub fn read(message: &Message) -> Result<Self, DecodeError> {
        let mut input = &message[..];
        let [version, kind, leg] = take(&mut input)?;
        let leg = if leg == 0 { Leg::Asking } else { Leg::Serving };
        let (session, serial) = (input.unsigned()?, input.unsigned()?);
        let body = match kind {
            0 => Body::Abort { reason: String::from_utf8_lossy(input).into() },
            _ if version != VERSION => Body::Foreign { version },
            1 => Body::Reset,
            _ => Body::Segment(read_segment(kind, input, message)?),
        };
        Ok(Self { leg, session, serial, body })
    }
}

fn read_segment(kind: u8, mut input: &[u8], message: &Message) -> Result<Segment, DecodeError> {
    let (received, window, number) = (input.unsigned()?, input.narrow()?, input.unsigned()?);
    let content = match kind {
        2 => {
            let mut frames = Vec::new();
            while !input.is_empty() {
                frames.push(Frame::read(&mut input, message)?);
            }
            Content::Frames { sequence: number, frames }
        }
        3 => Content::Probe { sent: number },
        4 => Content::Status { probed: number },
        _ => return Err(DecodeError::Corrupt("the kind of packet is unknown")),
    };
    Ok(Segment { received, window, content })
}
