//! Asking other nodes.
//!
//! `exchange` and what it is built on (`transfer`, `packet`, `pool`), `seal` and `topology` are
//! pure. `node` and `links` tie them to the bus, and `keys` and `routing` to the keyspace.

mod error;
mod exchange;
mod keys;
mod links;
mod node;
mod packet;
mod pool;
mod routing;
mod seal;
#[cfg(test)]
mod tests;
mod topology;
mod transfer;

pub use error::ClusterError;
pub use keys::{
    Name, are_scattered, by_owner, in_database, read_names, topology, with_destination, with_keys,
    write_names,
};
pub use node::start;
pub use pool::Buffer;
pub use routing::routed;
pub use topology::{Primary, Topology};

use base::memory::Budget;
use base::stored::{DecodeError, Reader, Writer, borrow_bytes};
use bytes::Bytes;
use host::task::{self, Boxed};
use host::{Counter, Domain, Family, Result, Setting, bus};
use node::RemoteCall;
use transfer::Message;

pub static TIMEOUT_MS: Setting =
    Setting::new("cluster-timeout", Domain::Integer(100, 3_600_000), "5000");
static MEMORY: Setting =
    Setting::new("cluster-memory", Domain::Integer(1 << 20, 1 << 40), "536870912");
static SECRET: Setting = Setting::new("cluster-secret", Domain::Secret, "");

static SENT_BYTES: Counter = Counter::new("cluster_bytes_sent");
static HELD_BYTES: Counter =
    Counter::gauge("cluster_bytes_in_flight", || node::pool().held() as u64);
static OPEN_CALLS: Counter = Counter::gauge("cluster_open_calls", || node::open_calls() as u64);

/// Has no commands, but the settings and figures of all that reach across the cluster.
pub static FAMILY: Family = Family {
    name: "cluster",
    settings: &[&TIMEOUT_MS, &MEMORY, &SECRET],
    counters: &[&SENT_BYTES, &HELD_BYTES, &OPEN_CALLS],
    ..Family::EMPTY
};

/// Something that a node can be asked. It may read, but never write.
pub struct Service {
    /// Part of the protocol: a changed request or response needs a new id.
    pub id: u64,
    pub serve: fn(Request) -> Boxed<Result<Bytes>>,
}

/// Untrusted, like everything from the bus.
pub struct Request {
    pub database: i32,
    pub arguments: Bytes,
    /// Bulk data, which requests to several nodes can share.
    pub body: Bytes,
}

impl Request {
    pub fn new(database: i32, arguments: Vec<u8>) -> Self {
        Self { database, arguments: arguments.into(), body: Bytes::new() }
    }

    fn into_message(self, service: u64) -> Message {
        let mut head = Vec::new();
        head.unsigned(service);
        head.unsigned(self.database as u64);
        head.bytes(&self.arguments);
        Message { head: head.into(), body: self.body }
    }

    fn read(message: Bytes) -> Result<(u64, Self), DecodeError> {
        let mut input = &message[..];
        let (service, database, arguments) =
            (input.unsigned()?, input.narrow()?, borrow_bytes(&mut input)?);
        Ok((
            service,
            Self {
                database,
                arguments: message.slice_ref(arguments),
                body: message.slice_ref(input),
            },
        ))
    }
}

impl Service {
    /// Asks a primary, which may be this node. Another node starts on it at once; this one when
    /// the result is awaited.
    pub fn ask(&self, primary: &Primary, request: Request) -> Boxed<Result<Bytes>> {
        if primary.id == bus::my_id() {
            let serve = self.serve;
            return Box::pin(async move {
                // What was asked of other nodes goes out first.
                task::give_way().await;
                serve(request).await
            });
        }
        Box::pin(
            RemoteCall::start(primary.id, request.into_message(self.id))
                .response(primary.address.clone()),
        )
    }
}

/// Awaits all the responses: this node's own first, as it alone waits to be started.
pub async fn gather(calls: Vec<(&Primary, Boxed<Result<Bytes>>)>) -> Result<Vec<Bytes>> {
    let mut responses = vec![Bytes::new(); calls.len()];
    let (me, mut calls): (_, Vec<_>) = (bus::my_id(), calls.into_iter().enumerate().collect());
    calls.sort_by_key(|(_, (primary, _))| primary.id != me);
    for (position, (_, call)) in calls {
        responses[position] = call.await?;
    }
    Ok(responses)
}

/// An empty buffer for a message. Its pages are touched a slice at a time, so that filling it at
/// one instant is a short stall.
pub async fn buffer(bytes: usize) -> Result<Buffer> {
    const STEP: usize = 256 << 10;
    if bytes > STEP {
        task::with_server(|background| background.server.admit(0, bytes))?;
    }
    let mut buffer = node::pool().buffer(bytes)?;
    node::keep_ticking();
    while !buffer.is_warm && buffer.bytes.len() + STEP <= bytes {
        buffer.bytes.resize(buffer.bytes.len() + STEP, 0);
        task::pause().await;
    }
    buffer.bytes.clear();
    Ok(buffer)
}

/// Gives messages to an exchange that has a call open, and reads the requests that come of them.
#[cfg(feature = "fuzz")]
pub fn receive_untrusted(messages: &[&[u8]]) {
    let mut exchange = exchange::Exchange::new(u64::MAX, 1000, pool::Pool::new(1 << 20));
    exchange.ask([0; 40], Message { body: vec![0; 50_000].into(), ..Message::default() }, 0);
    for (message, now_ms) in messages.iter().zip((0..).step_by(70)) {
        packet::Packet::read(&Bytes::copy_from_slice(message))
            .into_iter()
            .for_each(|packet| exchange.receive([0; 40], packet, now_ms));
        exchange.tick(now_ms);
        while let Some(event) = exchange.next_event() {
            if let exchange::Event::Request(call, request) = event {
                let names =
                    Request::read(request).and_then(|(_, request)| read_names(&request.arguments));
                exchange.respond(
                    call,
                    names.map(|_| vec![0; 50_000].into()).map_err(|error| error.to_string()),
                );
            }
        }
        while exchange.next_packet().is_some() {}
    }
}
