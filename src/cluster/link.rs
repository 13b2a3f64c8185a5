//! One end of a session: frames, delivered once and in order over a bus that may lose packets.
//!
//! All of a session's calls share its packets, its window and its probes. Nothing is sent again on
//! a guess, which would pile data up behind a node that is only slow: the answer to a probe says
//! where to go on from.

use super::buffer::{Buffer, Message};
use super::frame::{Frame, Word};
use super::packet::{Content, Segment};
use std::collections::VecDeque;

/// Heartbeats queue behind a window.
pub const MOST_WINDOW_BYTES: usize = 4 << 20;
pub const LEAST_WINDOW_BYTES: usize = 64 << 10;

/// What the bus puts around each packet, and our own header.
const ENVELOPE_BYTES: usize = 2400;

/// Less is acknowledged along with the next frames, or at the next tick.
const ACKNOWLEDGED_AT_ONCE_BYTES: usize = LEAST_WINDOW_BYTES / 2;

/// Probes grow rarer while they go unanswered, as they queue up.
const PROBE_INTERVALS_MS: (u64, u64) = (50, 250);

/// The rest of a call's data.
struct Outgoing {
    call: u64,
    offset: usize,
    pieces: VecDeque<Message>,
}

#[derive(Default)]
pub struct Link {
    /// These go ahead of all data.
    notices: VecDeque<Frame>,
    /// They take turns, so that a large one holds up no other.
    outgoing: VecDeque<Outgoing>,
    /// The segments from number `acknowledged` on.
    unacknowledged: VecDeque<Vec<Frame>>,
    unacknowledged_bytes: usize,
    acknowledged: u64,
    /// The number of the next segment to go out.
    sent: u64,
    their_window: Option<usize>,

    received: u64,
    unreported_bytes: usize,
    /// A status that is due, with what it repeats of a probe.
    due_status: Option<u64>,

    is_probe_due: bool,
    since_probe_ms: u64,
    /// How long nothing has come from the other end.
    pub silent_ms: u64,
}

fn wire_bytes(frames: &[Frame]) -> usize {
    ENVELOPE_BYTES + frames.iter().map(Frame::wire_bytes).sum::<usize>()
}

impl Link {
    pub fn say(&mut self, call: u64, word: Word) {
        self.notices.push_back(Frame { call, word });
    }

    /// Sends the pieces as one run of data.
    pub fn send(&mut self, call: u64, pieces: impl IntoIterator<Item = Message>) {
        let pieces: VecDeque<_> = pieces.into_iter().filter(|piece| !piece.is_empty()).collect();
        if !pieces.is_empty() {
            self.outgoing.push_back(Outgoing { call, offset: 0, pieces });
        }
    }

    pub fn stop_sending(&mut self, call: u64) {
        self.outgoing.retain(|outgoing| outgoing.call != call);
    }

    /// Returns the frames, if they are the next in order.
    pub fn receive(&mut self, segment: Segment) -> Vec<Frame> {
        self.silent_ms = 0;
        self.their_window = Some(segment.window.max(LEAST_WINDOW_BYTES));
        while self.acknowledged < segment.received
            && let Some(frames) = self.unacknowledged.pop_front()
        {
            self.unacknowledged_bytes -= wire_bytes(&frames);
            self.acknowledged += 1;
        }
        self.sent = self.sent.max(self.acknowledged);
        match segment.content {
            Content::Frames { sequence, frames } if sequence == self.received => {
                self.received += 1;
                self.unreported_bytes += wire_bytes(&frames);
                if self.unreported_bytes >= ACKNOWLEDGED_AT_ONCE_BYTES {
                    self.acknowledge();
                }
                return frames;
            }
            Content::Frames { .. } => {}
            Content::Probe { sent } => self.due_status = Some(sent),
            Content::Status { probed } if self.acknowledged < probed => {
                self.sent = self.acknowledged
            }
            Content::Status { .. } => {}
        }
        Vec::new()
    }

    /// Adds data to a message of `len` bytes, unless that leaves a gap. Returns whether that completes it.
    pub fn take_in(
        &mut self,
        buffer: &mut Buffer,
        len: usize,
        offset: usize,
        bytes: &[u8],
    ) -> bool {
        // A request that is sent again may be cut differently, and part of it may have come before.
        let known = buffer.written().checked_sub(offset);
        if let Some(new) = known.and_then(|known| bytes.get(known..))
            && new.len() <= len - buffer.written()
        {
            buffer.append(new);
        }
        let is_complete = buffer.written() == len;
        // The sender holds all of a message until its end is acknowledged.
        if is_complete && len >= ACKNOWLEDGED_AT_ONCE_BYTES {
            self.acknowledge();
        }
        is_complete
    }

    fn acknowledge(&mut self) {
        self.due_status.get_or_insert(0);
    }

    /// Probes are sent while something is unacknowledged, or `awaits_answers`.
    pub fn tick(&mut self, elapsed_ms: u64, awaits_answers: bool) {
        if self.unreported_bytes > 0 {
            self.acknowledge();
        }
        if !awaits_answers && self.unacknowledged.is_empty() {
            self.since_probe_ms = 0;
            return;
        }
        self.since_probe_ms += elapsed_ms;
        let (shortest, longest) = PROBE_INTERVALS_MS;
        if self.since_probe_ms >= (self.silent_ms / 4).clamp(shortest, longest) {
            self.since_probe_ms = 0;
            self.is_probe_due = true;
        }
    }

    /// The next thing to tell the other end, if anything may go now. `window` is this end's.
    pub fn next_segment(&mut self, window: usize) -> Option<Segment> {
        let content =
            if let Some(probed) = self.due_status.take_if(|probed| *probed > self.received) {
                Content::Status { probed }
            } else if let Some(frames) =
                self.next_frames(window.min(self.their_window.unwrap_or(window)))
            {
                self.sent += 1;
                Content::Frames { sequence: self.sent - 1, frames }
            } else if std::mem::take(&mut self.is_probe_due) {
                Content::Probe { sent: self.sent }
            } else {
                Content::Status { probed: self.due_status? }
            };
        // Any segment acknowledges.
        self.due_status = None;
        self.unreported_bytes = 0;
        Some(Segment { received: self.received, window, content })
    }

    fn next_frames(&mut self, window: usize) -> Option<Vec<Frame>> {
        if let Some(lost) = self.unacknowledged.get((self.sent - self.acknowledged) as usize) {
            return Some(lost.clone());
        }
        let packet_bytes = window / 4;
        if self.unacknowledged_bytes + packet_bytes > window {
            return None;
        }
        let (mut frames, mut room) = (Vec::new(), packet_bytes - ENVELOPE_BYTES);
        while room > 64
            && let Some(frame) = self.notices.pop_front().or_else(|| self.next_data(room - 64))
        {
            room = room.saturating_sub(frame.wire_bytes());
            frames.push(frame);
        }
        if frames.is_empty() {
            return None;
        }
        self.unacknowledged_bytes += wire_bytes(&frames);
        self.unacknowledged.push_back(frames.clone());
        Some(frames)
    }

    fn next_data(&mut self, most_bytes: usize) -> Option<Frame> {
        let mut outgoing = self.outgoing.pop_front()?;
        let piece = outgoing.pieces.pop_front()?;
        let len = piece.len().min(most_bytes);
        let word = Word::Data { offset: outgoing.offset, bytes: piece.slice(0..len) };
        let frame = Frame { call: outgoing.call, word };
        outgoing.offset += len;
        if len < piece.len() {
            outgoing.pieces.push_front(piece.slice(len..piece.len()));
        }
        if !outgoing.pieces.is_empty() {
            self.outgoing.push_back(outgoing);
        }
        Some(frame)
    }
}
