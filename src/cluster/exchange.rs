//! Calls between nodes, as a pure state machine: packets and the time go in, packets and events
//! come out.
//!
//! Calls only read, so a request may safely be served twice. The asking node drives the call: it
//! probes until it has the whole response, and gives up at its deadline. The serving node forgets
//! a call once it has delivered the response, or has heard nothing for that long.

use super::packet::{Body, Leg, Packet, VERSION};
use super::pool::Pool;
use super::transfer::{CHUNK_BYTES, Message, Receiver, SMALL_BYTES, Sender};
use bytes::Bytes;
use host::bus::NodeId;
use std::collections::{BTreeMap, VecDeque};

/// Unacknowledged bytes towards one node, over all calls. Heartbeats queue behind them.
pub const WINDOW_BYTES: usize = 4 * CHUNK_BYTES;

pub const PROBE_INTERVAL_MS: u64 = 100;

/// The most calls that a node serves at once.
const MAX_SERVED: usize = 16_384;

/// The other node, and the number that the asking node gave the call.
pub type CallId = (NodeId, u64);

#[derive(Debug, PartialEq)]
pub enum Failure {
    TimedOut,
    /// An error's wire text, from either node.
    Refused(Bytes),
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// Answer it with [`Exchange::respond`].
    Request(CallId, Bytes),
    /// A request needs no answer any more.
    Withdrawn(CallId),
    Response(CallId, Result<Bytes, Failure>),
}

struct Asked {
    request: Sender,
    /// The first response to begin, and its serial.
    response: Option<(u64, Receiver)>,
    deadline_ms: u64,
    probe_at_ms: u64,
}

struct Served {
    stage: Stage,
    forget_at_ms: u64,
    probe_at_ms: u64,
}

enum Stage {
    Receiving(Receiver),
    Working,
    /// With the response's serial.
    Responding(u64, Sender),
}

pub struct Exchange {
    pub timeout_ms: u64,
    pub pool: Pool,
    last_number: u64,
    asked: BTreeMap<CallId, Asked>,
    served: BTreeMap<CallId, Served>,
    outbox: VecDeque<(NodeId, Packet)>,
    events: VecDeque<Event>,
}

impl Exchange {
    /// Calls and serials are numbered from `seed`, which must differ from one run to the next.
    pub fn new(seed: u64, timeout_ms: u64, pool: Pool) -> Self {
        let (asked, served, outbox, events) = Default::default();
        Self { timeout_ms, pool, last_number: seed, asked, served, outbox, events }
    }

    pub fn open_calls(&self) -> usize {
        self.asked.len() + self.served.len()
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn ask(&mut self, node: NodeId, request: Message, now_ms: u64) -> CallId {
        let id = (node, self.next_number());
        let (deadline_ms, probe_at_ms) = (now_ms + self.timeout_ms, now_ms + PROBE_INTERVAL_MS);
        self.asked.insert(
            id,
            Asked { request: Sender::new(request), response: None, deadline_ms, probe_at_ms },
        );
        id
    }

    pub fn withdraw(&mut self, id: CallId) {
        if self.asked.remove(&id).is_some() {
            self.abort(id, Leg::Request, "");
        }
    }

    pub fn respond(&mut self, id: CallId, response: Result<Bytes, String>) {
        let serial = self.next_number();
        let Some(served) =
            self.served.get_mut(&id).filter(|served| matches!(served.stage, Stage::Working))
        else {
            return;
        };
        match response {
            Ok(body) => {
                served.stage =
                    Stage::Responding(serial, Sender::new(Message { body, ..Message::default() }))
            }
            Err(reason) => self.refuse(id, &reason),
        }
    }

    /// Tells the asking node why its call will not be answered.
    fn refuse(&mut self, id: CallId, reason: &str) {
        self.served.remove(&id);
        self.abort(id, Leg::Response, reason);
    }

    pub fn receive(&mut self, node: NodeId, packet: Packet, now_ms: u64) {
        let id = (node, packet.call);
        match (packet.leg, packet.body) {
            (Leg::Request, Body::Foreign { version }) => {
                let reason = format!(
                    "TRYAGAIN the nodes run different releases of sluicebox: \
                     protocols {version} and {VERSION}"
                );
                self.abort(id, Leg::Response, &reason);
            }
            (Leg::Response, Body::Foreign { .. }) => {}
            (Leg::Request, Body::Abort { .. }) => self.forget(id),
            (Leg::Response, Body::Abort { reason }) => {
                self.conclude(id, Err(Failure::Refused(reason)))
            }
            (Leg::Request, Body::Ack { received, probed }) => {
                self.asked
                    .get_mut(&id)
                    .into_iter()
                    .for_each(|asked| asked.request.acknowledge(received, probed));
            }
            (Leg::Response, Body::Ack { received, probed }) => {
                if let Some(Served { stage: Stage::Responding(serial, sender), .. }) =
                    self.served.get_mut(&id)
                    && *serial == packet.serial
                {
                    sender.acknowledge(received, probed);
                }
            }
            (Leg::Request, body) => self.receive_request(id, body, now_ms),
            (Leg::Response, body) => self.receive_response(id, packet.serial, body),
        }
    }

    fn receive_request(&mut self, id: CallId, body: Body, now_ms: u64) {
        if let Body::Data { total, offset: 0, .. } = body
            && !self.served.contains_key(&id)
        {
            let receiver = match Receiver::new(total, &self.pool) {
                Ok(_) if self.served.len() >= MAX_SERVED => {
                    return self.refuse(id, "TRYAGAIN a node has too many calls to answer");
                }
                Ok(receiver) => receiver,
                Err(error) => return self.refuse(id, &error.to_string()),
            };
            self.served.insert(
                id,
                Served {
                    stage: Stage::Receiving(receiver),
                    forget_at_ms: 0,
                    probe_at_ms: now_ms + PROBE_INTERVAL_MS,
                },
            );
        }
        let received = self.served.get_mut(&id).map_or(0, |served| {
            served.forget_at_ms = now_ms + self.timeout_ms;
            if let Stage::Receiving(receiver) = &mut served.stage {
                take_in(receiver, &body)
            } else {
                u64::MAX
            }
        });
        self.acknowledge(id, Leg::Request, 0, &body, received);

        if let Some(served) = self.served.get_mut(&id)
            && matches!(&served.stage, Stage::Receiving(receiver) if receiver.is_complete())
            && let Stage::Receiving(receiver) = std::mem::replace(&mut served.stage, Stage::Working)
        {
            match receiver.finish() {
                Ok(request) => self.events.push_back(Event::Request(id, request)),
                Err(error) => self.refuse(id, &error.to_string()),
            }
        }
    }

    fn receive_response(&mut self, id: CallId, serial: u64, body: Body) {
        let Some(asked) = self.asked.get_mut(&id) else { return self.abort(id, Leg::Request, "") };
        if let Body::Data { total, offset: 0, .. } = body
            && asked.response.as_ref().is_none_or(|(first, _)| *first != serial)
        {
            // A second response means that the first was given up. Their parts must not mix.
            asked.response = None;
            match Receiver::new(total, &self.pool) {
                Ok(receiver) => asked.response = Some((serial, receiver)),
                Err(error) => return self.fail(id, Failure::Refused(error.to_string().into())),
            }
        }
        let receiver = asked.response.as_mut().filter(|(first, _)| *first == serial);
        let received = receiver.map_or(0, |(_, receiver)| take_in(receiver, &body));
        let complete = asked.response.take_if(|(_, receiver)| receiver.is_complete());
        self.acknowledge(id, Leg::Response, serial, &body, received);
        if let Some((_, receiver)) = complete {
            self.conclude(
                id,
                receiver.finish().map_err(|error| Failure::Refused(error.to_string().into())),
            );
        }
    }

    /// Sends probes and ends what has timed out. Call it about every [`PROBE_INTERVAL_MS`].
    pub fn tick(&mut self, now_ms: u64) {
        let late: Vec<_> = self
            .asked
            .iter()
            .filter(|(_, asked)| now_ms >= asked.deadline_ms)
            .map(|(id, _)| *id)
            .collect();
        late.into_iter().for_each(|id| self.fail(id, Failure::TimedOut));
        let silent: Vec<_> = self
            .served
            .iter()
            .filter(|(_, served)| now_ms >= served.forget_at_ms)
            .map(|(id, _)| *id)
            .collect();
        silent.into_iter().for_each(|id| self.forget(id));

        let asked = self
            .asked
            .iter_mut()
            .map(|(id, asked)| (id, Leg::Request, 0, &asked.request, &mut asked.probe_at_ms));
        let served = self.served.iter_mut().filter_map(|(id, served)| match &served.stage {
            Stage::Responding(serial, sender) => {
                Some((id, Leg::Response, *serial, sender, &mut served.probe_at_ms))
            }
            _ => None,
        });
        for (&(node, call), leg, serial, sender, probe_at_ms) in
            asked.chain(served).filter(|(.., probe_at_ms)| now_ms >= **probe_at_ms)
        {
            *probe_at_ms = now_ms + PROBE_INTERVAL_MS;
            self.outbox
                .extend(sender.probe().map(|body| (node, Packet { call, leg, serial, body })));
        }
    }

    /// The next packet to put on the bus, if any may go now.
    pub fn next_packet(&mut self) -> Option<(NodeId, Packet)> {
        if self.outbox.is_empty() {
            self.fill_windows();
        }
        self.outbox.pop_front()
    }

    /// Queues a chunk of each message that has more, as far as its node's window allows.
    fn fill_windows(&mut self) {
        let asked =
            self.asked.iter_mut().map(|(id, asked)| (*id, Leg::Request, 0, &mut asked.request));
        let served = self.served.iter_mut().filter_map(|(id, served)| match &mut served.stage {
            Stage::Responding(serial, sender) => Some((*id, Leg::Response, *serial, sender)),
            _ => None,
        });
        // Responses go first, as finishing a call frees memory on both nodes.
        let senders: Vec<_> = served.chain(asked).collect();
        let mut in_flight = BTreeMap::<NodeId, usize>::new();
        senders.iter().for_each(|((node, _), .., sender)| {
            *in_flight.entry(*node).or_default() += sender.in_flight()
        });

        for ((node, call), leg, serial, sender) in
            senders.into_iter().filter(|(.., sender)| sender.has_more())
        {
            let (in_flight, before) = (in_flight.entry(node).or_default(), sender.in_flight());
            if sender.is_small() || *in_flight + CHUNK_BYTES <= WINDOW_BYTES {
                self.outbox
                    .push_back((node, Packet { call, leg, serial, body: sender.next_chunk() }));
                *in_flight += sender.in_flight() - before;
            }
        }
        self.served.retain(|_, served| match &served.stage {
            Stage::Responding(_, sender) => !sender.is_delivered(),
            _ => true,
        });
    }

    fn acknowledge(
        &mut self,
        (node, call): CallId,
        leg: Leg,
        serial: u64,
        of: &Body,
        received: u64,
    ) {
        let probed = match *of {
            // Even an empty message is missing if nothing of it has come.
            Body::Probe { sent } => sent.max(1),
            Body::Data { total, .. } if total > SMALL_BYTES as u64 => 0,
            _ => return,
        };
        self.outbox
            .push_back((node, Packet { call, leg, serial, body: Body::Ack { received, probed } }));
    }

    /// Queues an `Abort`, and changes nothing else.
    pub fn abort(&mut self, (node, call): CallId, leg: Leg, reason: &str) {
        let body = Body::Abort { reason: Bytes::copy_from_slice(reason.as_bytes()) };
        self.outbox.push_back((node, Packet { call, leg, serial: 0, body }));
    }

    fn conclude(&mut self, id: CallId, outcome: Result<Bytes, Failure>) {
        if self.asked.remove(&id).is_some() {
            self.events.push_back(Event::Response(id, outcome));
        }
    }

    fn fail(&mut self, id: CallId, failure: Failure) {
        self.conclude(id, Err(failure));
        self.abort(id, Leg::Request, "");
    }

    fn forget(&mut self, id: CallId) {
        if self.served.remove(&id).is_some_and(|served| matches!(served.stage, Stage::Working)) {
            self.events.push_back(Event::Withdrawn(id));
        }
    }

    fn next_number(&mut self) -> u64 {
        self.last_number = self.last_number.wrapping_add(1);
        self.last_number
    }
}

/// Gives the receiver a chunk, if that is what came. Returns how much it has.
fn take_in(receiver: &mut Receiver, body: &Body) -> u64 {
    if let Body::Data { total, offset, bytes } = body {
        receiver.accept(*total, *offset, bytes);
    }
    receiver.received()
}
