//! The exchange over a simulated bus.

use super::exchange::{CallId, Event, Exchange, Failure, WINDOW_BYTES};
use super::packet::{Body, Leg, Packet};
use super::pool::Pool;
use super::transfer::{CHUNK_BYTES, Message, SMALL_BYTES};
use bytes::Bytes;
use host::bus::NodeId;
use std::collections::BTreeMap;

const TIMEOUT_MS: u64 = 60_000;

fn id(node: usize) -> NodeId {
    [node as u8; 40]
}

fn exchange(seed: u64, limit: usize) -> Exchange {
    Exchange::new(seed, TIMEOUT_MS, Pool::new(limit))
}

/// A request for `response_len` bytes, padded to `len`.
fn request(response_len: usize, len: usize) -> Message {
    Message {
        head: response_len.to_le_bytes().to_vec().into(),
        body: (0..len).map(|at| (at / 1000) as u8).collect(),
    }
}

#[derive(Default)]
struct Faults {
    loss: f64,
    duplication: f64,
    corruption: f64,
    /// Each packet takes up to this long, so they overtake one another.
    delay_ms: u64,
}

struct Network {
    nodes: Vec<Exchange>,
    faults: Faults,
    random: fastrand::Rng,
    now_ms: u64,
    /// Arrival time, sender, receiver and message.
    travelling: Vec<(u64, usize, usize, Bytes)>,
    times_served: u8,
    outcomes: BTreeMap<CallId, Result<Bytes, Failure>>,
}

impl Network {
    fn new(seed: u64, limit: usize, faults: Faults) -> Self {
        let nodes = (0..3).map(|node| exchange(node << 32, limit)).collect();
        Self {
            nodes,
            faults,
            random: fastrand::Rng::with_seed(seed),
            now_ms: 0,
            travelling: Vec::new(),
            times_served: 0,
            outcomes: BTreeMap::new(),
        }
    }

    fn step(&mut self) {
        self.now_ms += 10;
        let arrived: Vec<_> =
            self.travelling.extract_if(.., |(arrival, ..)| *arrival <= self.now_ms).collect();
        for (_, from, to, message) in arrived {
            Packet::read(&message)
                .into_iter()
                .for_each(|packet| self.nodes[to].receive(id(from), packet, self.now_ms));
        }
        for node in 0..self.nodes.len() {
            self.nodes[node].tick(self.now_ms);
            while let Some(event) = self.nodes[node].next_event() {
                self.handle(node, event);
            }
            while let Some((to, packet)) = self.nodes[node].next_packet() {
                self.post(node, to[0].into(), &packet);
            }
        }
    }

    /// Each response is filled with a byte of its own, so that a mix of two would show.
    fn handle(&mut self, node: usize, event: Event) {
        match event {
            Event::Request(call, _) if self.faults.corruption > 0.0 => {
                self.nodes[node].respond(call, Ok(vec![0; 50_000].into()))
            }
            Event::Request(call, bytes) => {
                let response_len = usize::from_le_bytes(bytes[..8].try_into().unwrap());
                assert!(bytes[8..] == request(0, bytes.len() - 8).body);
                self.times_served = self.times_served.wrapping_add(1);
                self.nodes[node].respond(call, Ok(vec![self.times_served; response_len].into()));
            }
            Event::Withdrawn(_) => {}
            Event::Response(call, outcome) => {
                assert!(self.outcomes.insert(call, outcome).is_none())
            }
        }
    }

    fn post(&mut self, from: usize, to: usize, packet: &Packet) {
        let mut message = Vec::new();
        packet.write(&mut message);
        if self.random.f64() < self.faults.corruption {
            let position = self.random.usize(..message.len().min(40));
            message[position] = [0, 1, 2, 0xff][self.random.usize(..4)];
            message.truncate(if self.random.bool() {
                usize::MAX
            } else {
                self.random.usize(..message.len())
            });
        }
        let (message, copies) =
            (Bytes::from(message), 1 + usize::from(self.random.f64() < self.faults.duplication));
        for _ in 0..copies {
            if self.random.f64() >= self.faults.loss {
                self.travelling.push((
                    self.now_ms + self.random.u64(..=self.faults.delay_ms),
                    from,
                    to,
                    message.clone(),
                ));
            }
        }
    }

    /// Runs until all is quiet, which must come about, and gives the outcomes.
    fn settle(&mut self) -> BTreeMap<CallId, Result<Bytes, Failure>> {
        let deadline_ms = self.now_ms + 3 * TIMEOUT_MS;
        self.step();
        while !self.travelling.is_empty() || self.nodes.iter().any(|node| node.open_calls() > 0) {
            assert!(self.now_ms < deadline_ms);
            self.step();
        }
        std::mem::take(&mut self.outcomes)
    }

    fn held(&self) -> usize {
        self.nodes.iter().map(|node| node.pool.held()).sum()
    }
}

#[test]
fn calls_come_through_whole_under_loss_delay_reordering_and_duplication() {
    let sizes = [0, 1, SMALL_BYTES - 8, SMALL_BYTES + 1, CHUNK_BYTES, 3 * CHUNK_BYTES + 5];
    for seed in 0..40 {
        let faults = Faults {
            loss: 0.1 * (seed % 4) as f64,
            duplication: 0.2,
            delay_ms: [0, 30, 300][seed as usize % 3],
            ..Faults::default()
        };
        let mut network = Network::new(seed, 1 << 30, faults);
        let calls: Vec<_> = (0..6)
            .map(|call| {
                let [response_len, len] =
                    [(); 2].map(|()| sizes[network.random.usize(..sizes.len())]);
                (
                    network.nodes[call % 3].ask(
                        id((call + 1 + call / 3) % 3),
                        request(response_len, len),
                        0,
                    ),
                    response_len,
                )
            })
            .collect();
        let mut outcomes = network.settle();
        for (call, response_len) in calls {
            let response = outcomes.remove(&call).unwrap().unwrap();
            assert!(
                response.len() == response_len && response.iter().all(|&byte| byte == response[0]),
                "seed {seed}"
            );
        }
        assert_eq!(network.held(), 0);
    }
}

#[test]
fn a_node_that_restarts_half_way_does_not_mix_two_responses() {
    let mut network = Network::new(1, 1 << 30, Faults::default());
    let call = network.nodes[0].ask(id(1), request(20 * CHUNK_BYTES, 0), 0);
    (0..5).for_each(|_| network.step());
    assert!(network.held() > 0 && network.outcomes.is_empty());
    network.nodes[1] = exchange(77 << 32, 1 << 30);
    assert!(network.settle()[&call].as_ref().unwrap().iter().all(|&byte| byte == 2));
}

#[test]
fn a_silent_node_gets_one_window_in_all_and_the_calls_time_out() {
    let mut asker = exchange(0, 1 << 30);
    let calls: Vec<_> = (0..20).map(|_| asker.ask(id(1), request(0, 2 * CHUNK_BYTES), 0)).collect();
    let mut sent = 0;
    for now_ms in (0..=TIMEOUT_MS).step_by(100) {
        assert_eq!(asker.next_event(), None);
        asker.tick(now_ms);
        while let Some((_, packet)) = asker.next_packet() {
            sent += if let Body::Data { bytes, .. } = packet.body { bytes.len() } else { 0 };
        }
    }
    assert_eq!(sent, WINDOW_BYTES);
    calls.into_iter().for_each(|call| {
        assert_eq!(asker.next_event(), Some(Event::Response(call, Err(Failure::TimedOut))))
    });
}

#[test]
fn memory_past_the_bound_is_refused_on_either_side() {
    let mut network = Network::new(1, 3 * CHUNK_BYTES, Faults::default());
    let calls = [(4, 0), (0, 4), (2, 0), (2, 0)].map(|(response, len)| {
        network.nodes[0].ask(id(1), request(response * CHUNK_BYTES, len * CHUNK_BYTES), 0)
    });
    let outcomes = network.settle();
    let refusals = calls.map(|call| match &outcomes[&call] {
        Err(Failure::Refused(reason)) => {
            String::from_utf8_lossy(reason).contains("sluicebox.cluster-memory")
        }
        _ => false,
    });
    assert_eq!(refusals, [true, true, false, true]);
    drop(outcomes);
    assert_eq!(network.held(), 0);
}

#[test]
fn a_withdrawn_call_leaves_nothing_behind_even_if_the_word_is_lost() {
    for loss in [0.0, 1.0] {
        let mut network = Network::new(1, 1 << 30, Faults::default());
        let call = network.nodes[0].ask(id(1), request(0, 20 * CHUNK_BYTES), 0);
        (0..3).for_each(|_| network.step());
        assert!(network.held() > 0);
        network.faults.loss = loss;
        network.nodes[0].withdraw(call);
        assert!(network.settle().is_empty() && network.held() == 0);
    }
}

#[test]
fn another_version_is_refused_in_words_that_any_can_read() {
    let (mut node, mut message) = (exchange(0, 1 << 20), Vec::new());
    Packet { call: 7, leg: Leg::Request, serial: 0, body: Body::Probe { sent: 0 } }
        .write(&mut message);
    message[0] = 99;
    node.receive(id(1), Packet::read(&message.into()).unwrap(), 0);
    let mut reply = Vec::new();
    node.next_packet().unwrap().1.write(&mut reply);
    reply[0] = 99;
    let Packet { call: 7, body: Body::Abort { reason }, .. } = Packet::read(&reply.into()).unwrap()
    else {
        panic!()
    };
    assert!(reason.starts_with(b"TRYAGAIN the nodes run different releases"));
}

#[test]
fn damaged_packets_end_every_call_somehow_and_leak_nothing() {
    for seed in 0..60 {
        let mut network = Network::new(
            seed,
            1 << 24,
            Faults { corruption: 0.3, delay_ms: 30, ..Faults::default() },
        );
        (0..9).for_each(|call| {
            _ = network.nodes[call % 3].ask(id((call + 1) % 3), request(0, call * 9000), 0)
        });
        assert_eq!(network.settle().len(), 9);
        assert_eq!(network.held(), 0);
    }
}
