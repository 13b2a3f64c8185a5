//! A cluster client that records what it sent, when, and what came of it.

use super::layout::Owners;
use super::model::{KEYS, Operation};
use crate::harness::{Client, Server, packed, text};
use redis::RedisResult;
use std::time::Instant;

/// While a slot changes hands, two nodes may each name the other.
const MOST_REDIRECTIONS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    AwaitsReply,
    LeavesOnceReceived,
    LeavesAtOnce,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// An answer, or an error that the keys' values must explain.
    Replied(String),
    /// An error after which nothing may have changed.
    Refused(String),
    /// The node cut the call off, so a write may take effect at any time, or never.
    CutOff(String),
    /// The client closed the connection.
    Left,
}

pub struct Call {
    pub operation: Operation,
    pub is_across_slots: bool,
    pub node: usize,
    pub sent_at: Instant,
    /// When the node was known to have it.
    pub received_by: Option<Instant>,
    pub ended_at: Instant,
    pub outcome: Outcome,
}

impl Call {
    pub fn has_succeeded(&self) -> bool {
        matches!(&self.outcome, Outcome::Replied(reply) if !reply.starts_with("(error)"))
    }
}

pub struct Caller<'a> {
    nodes: &'a [Server],
    connections: Vec<Option<Client>>,
    owners: Owners,
}

impl<'a> Caller<'a> {
    pub fn new(nodes: &'a [Server], owners: Owners) -> Self {
        Self { nodes, connections: nodes.iter().map(|_| None).collect(), owners }
    }

    /// Follows redirections, and records the last attempt. `tags` has the tag of each key.
    pub fn call(&mut self, operation: Operation, tags: &[usize; KEYS], patience: Patience) -> Call {
        let tag = tags[operation.keys[0]];
        let mut call = Call {
            is_across_slots: operation.keys.iter().any(|&key| tags[key] != tag),
            operation,
            node: self.owners[tag],
            sent_at: Instant::now(),
            received_by: None,
            ended_at: Instant::now(),
            outcome: Outcome::Left,
        };
        let mut is_asking = false;
        for _ in 0..MOST_REDIRECTIONS {
            let outcome = self.attempt(&mut call, is_asking, patience);
            call.outcome = outcome.unwrap_or_else(|error| Outcome::CutOff(error.to_string()));
            call.ended_at = Instant::now();
            if matches!(call.outcome, Outcome::CutOff(_) | Outcome::Left) {
                self.connections[call.node] = None;
            }
            let Outcome::Refused(error) = &call.outcome else { break };
            is_asking = error.starts_with("(error) ASK");
            if !is_asking && !error.starts_with("(error) MOVED") {
                break;
            }
            let is_named = |node: &Server| error.ends_with(&format!(":{}", node.port));
            call.node = self.nodes.iter().position(is_named).unwrap();
            if !is_asking {
                self.owners[tag] = call.node;
            }
        }
        call
    }

    fn attempt(
        &mut self,
        call: &mut Call,
        is_asking: bool,
        patience: Patience,
    ) -> RedisResult<Outcome> {
        let client =
            self.connections[call.node].get_or_insert_with(|| self.nodes[call.node].client());
        let payload: Vec<_> = call.operation.payload.iter().map(Vec::as_slice).collect();
        let command = packed(&call.operation.command, &payload);
        call.received_by = None;
        call.sent_at = Instant::now();
        if patience == Patience::LeavesAtOnce {
            client.send(&command)?;
            return Ok(Outcome::Left);
        }
        // A node takes up both commands of a short packet before it writes the first one's reply.
        let herald = packed(if is_asking { "ASKING" } else { "PING" }, &[]);
        client.send(&[herald, command].concat())?;
        client.receive()?;
        call.received_by = Some(Instant::now());
        if patience == Patience::LeavesOnceReceived {
            return Ok(Outcome::Left);
        }
        let reply = text(&client.receive()?);
        let code = reply.strip_prefix("(error) ").and_then(|error| error.split(' ').next());
        Ok(match code {
            Some("TRYAGAIN" | "CLUSTERDOWN" | "MOVED" | "ASK") => Outcome::Refused(reply),
            Some("UNBLOCKED") => Outcome::CutOff(reply),
            _ => Outcome::Replied(reply),
        })
    }
}
