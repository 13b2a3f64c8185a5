//! Ties the exchange to the bus, the clock and the tasks that ask and answer.

use super::error::ClusterError;
use super::exchange::{CallId, Event, Exchange, Failure, PROBE_INTERVAL_MS};
use super::links::Links;
use super::packet::{Body, Leg, Packet};
use super::pool::Pool;
use super::transfer::Message;
use super::{MEMORY, Request, SECRET, Service, TIMEOUT_MS, seal};
use bytes::Bytes;
use futures_channel::oneshot;
use host::bus::{self, NodeId};
use host::task::{self, Task};
use host::{Error, Result, Server, timer};
use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// What may queue up while a script keeps tasks from running. More is dropped, as if lost.
const MAX_INBOX_BYTES: usize = 64 << 20;

const SPARE_KEPT_MS: u64 = 250;

type Outcome = std::result::Result<Bytes, Failure>;

struct Node {
    exchange: Exchange,
    started: Instant,
    inbox: VecDeque<(NodeId, Bytes)>,
    inbox_bytes: usize,
    links: Links,
    waiting: BTreeMap<CallId, oneshot::Sender<Outcome>>,
    working: BTreeMap<CallId, Task>,
    is_pumping: bool,
    is_ticking: bool,
    busy_at_ms: u64,
}

static SERVICES: OnceLock<&[&Service]> = OnceLock::new();

thread_local! {
    // Never dropped: at exit the server is in no state to be called.
    static NODE: ManuallyDrop<RefCell<Node>> = ManuallyDrop::new(RefCell::new(Node {
        exchange: Exchange::new(bus::random_number(), 0, Pool::new(0)),
        started: Instant::now(),
        inbox: VecDeque::new(),
        inbox_bytes: 0,
        links: Links::default(),
        waiting: BTreeMap::new(),
        working: BTreeMap::new(),
        is_pumping: false,
        is_ticking: false,
        busy_at_ms: 0,
    }));
}

/// Runs `change` with the present settings and the time in milliseconds.
fn with_node<T>(change: impl FnOnce(&mut Node, u64) -> T) -> T {
    NODE.with(|node| {
        let mut node = node.borrow_mut();
        (node.exchange.timeout_ms, node.exchange.pool.limit) =
            (TIMEOUT_MS.integer(), MEMORY.integer() as usize);
        let now_ms = node.started.elapsed().as_millis() as u64;
        change(&mut node, now_ms)
    })
}

pub fn start(services: &'static [&Service]) {
    SERVICES.get_or_init(|| services);
    bus::listen(|sender, message| {
        with_node(|node, _| {
            if node.inbox_bytes + message.len() <= MAX_INBOX_BYTES {
                node.inbox_bytes += message.len();
                node.inbox.push_back((sender, Bytes::copy_from_slice(message)));
            }
        });
        wake();
    });
}

pub fn pool() -> Pool {
    with_node(|node, _| node.exchange.pool.clone())
}

pub fn open_calls() -> usize {
    with_node(|node, _| node.exchange.open_calls())
}

/// A call to another node, which is withdrawn if this is dropped first.
pub struct RemoteCall(CallId, oneshot::Receiver<Outcome>);

impl RemoteCall {
    pub fn start(to: NodeId, request: Message) -> Self {
        let (sender, receiver) = oneshot::channel();
        let id = with_node(|node, now_ms| {
            let id = node.exchange.ask(to, request, now_ms);
            node.waiting.insert(id, sender);
            id
        });
        wake();
        Self(id, receiver)
    }

    pub async fn response(mut self, address: String) -> Result<Bytes> {
        (&mut self.1).await.unwrap_or(Err(Failure::TimedOut)).map_err(|failure| match failure {
            Failure::TimedOut => ClusterError::TimedOut(address).into(),
            Failure::Refused(reason) => Error::from_text(&reason),
        })
    }
}

impl Drop for RemoteCall {
    fn drop(&mut self) {
        if with_node(|node, _| {
            node.waiting.remove(&self.0).inspect(|_| node.exchange.withdraw(self.0))
        })
        .is_some()
        {
            wake();
        }
    }
}

/// Answers another node's call, with an error if its task ends any other way.
struct Responder(CallId, Option<Result<Bytes>>);

impl Drop for Responder {
    fn drop(&mut self) {
        let response = self.1.take().unwrap_or_else(|| Err(ClusterError::Abandoned.into()));
        with_node(|node, _| {
            if node.working.remove(&self.0).is_some() {
                node.exchange.respond(self.0, response.map_err(|error| error.to_string()));
            }
        });
        wake();
    }
}

async fn serve(mut responder: Responder, request: Bytes) {
    let answer = async {
        let (service, request) = Request::read(request)?;
        let service =
            SERVICES.get().and_then(|services| services.iter().find(|known| known.id == service));
        (service.ok_or(ClusterError::UnknownService)?.serve)(request).await
    };
    responder.1 = Some(answer.await);
}

/// Has the pump run soon.
fn wake() {
    /// Lets the pump start again, even after a panic.
    struct Pumping;
    impl Drop for Pumping {
        fn drop(&mut self) {
            with_node(|node, _| node.is_pumping = false);
        }
    }
    if !with_node(|node, _| std::mem::replace(&mut node.is_pumping, true)) {
        Task::spawn(async {
            let _pumping = Pumping;
            pump().await;
        });
    }
}

/// Moves packets and events until nothing is left to move.
async fn pump() {
    // Each takes several queries, and most runs only send or only receive.
    let secret = LazyCell::new(|| task::with_server(|background| secret(&background.server)));
    let demands_seal =
        LazyCell::new(|| task::with_server(|background| demands_seal(&background.server)));
    let (me, mut message, mut prompt) = (bus::my_id(), Vec::new(), Vec::new());
    let mut links = with_node(|node, _| std::mem::take(&mut node.links));
    loop {
        if let Some(event) = with_node(|node, _| node.exchange.next_event()) {
            dispatch(event);
        } else if let Some((to, packet)) = with_node(|node, _| node.exchange.next_packet()) {
            if !prompt.contains(&to) {
                prompt.push(to);
                links.make_prompt(to).await;
            }
            message.clear();
            packet.write(&mut message);
            seal::close(&secret, &me, &to, &mut message);
            bus::send(&to, &message);
            super::SENT_BYTES.add(message.len() as u64);
        } else if let Some((sender, message)) = with_node(|node, _| node.next_message()) {
            if let Some((len, is_trusted)) =
                seal::open(demands_seal.then(|| &secret[..]), &sender, &me, &message)
                && let Ok(packet) = Packet::read(&message.slice(..len))
            {
                with_node(|node, now_ms| node.take_in(sender, packet, is_trusted, now_ms));
            }
        } else {
            break;
        }
        task::pause().await;
    }
    with_node(|node, _| node.links = links);
    keep_ticking();
}

fn dispatch(event: Event) {
    match event {
        Event::Request(id, request) => {
            let task = Task::spawn(serve(Responder(id, None), request));
            with_node(|node, _| node.working.insert(id, task));
        }
        Event::Withdrawn(id) => _ = with_node(|node, _| node.working.remove(&id)).map(Task::cancel),
        Event::Response(id, outcome) => {
            _ = with_node(|node, _| node.waiting.remove(&id)).map(|sender| sender.send(outcome))
        }
    }
}

/// Keeps time for the exchange while there are calls or buffers, and then frees the spare buffer.
pub fn keep_ticking() {
    let starts = with_node(|node, now_ms| {
        let pool = &node.exchange.pool;
        if node.exchange.open_calls() > 0 || pool.held() > 0 {
            node.busy_at_ms = now_ms;
        } else if now_ms - node.busy_at_ms > SPARE_KEPT_MS || !pool.has_spare() {
            pool.free_spare();
            return false;
        }
        !std::mem::replace(&mut node.is_ticking, true)
    });
    if starts {
        timer::after(Duration::from_millis(PROBE_INTERVAL_MS / 2), |_| {
            with_node(|node, now_ms| {
                node.is_ticking = false;
                node.exchange.tick(now_ms);
            });
            wake();
            keep_ticking();
        });
    }
}

impl Node {
    fn next_message(&mut self) -> Option<(NodeId, Bytes)> {
        self.inbox.pop_front().inspect(|(_, message)| self.inbox_bytes -= message.len())
    }

    fn take_in(&mut self, sender: NodeId, packet: Packet, is_trusted: bool, now_ms: u64) {
        let refusal = ClusterError::Unauthenticated;
        match (packet.leg, &packet.body) {
            _ if is_trusted => self.exchange.receive(sender, packet, now_ms),
            (Leg::Request, Body::Data { offset: 0, .. }) => {
                self.exchange.abort((sender, packet.call), Leg::Response, &refusal.to_string())
            }
            // Whatever it says, it can only make the call that it names fail.
            (Leg::Response, Body::Abort { .. } | Body::Data { .. }) => {
                let body = Body::Abort { reason: refusal.to_string().into() };
                self.exchange.receive(sender, Packet { body, ..packet }, now_ms);
            }
            _ => {}
        }
    }
}

/// Empty if there is none.
fn secret(server: &Server) -> Vec<u8> {
    let passwords = ["masterauth", "requirepass"].into_iter().map(|name| server.config(name));
    [SECRET.secret()]
        .into_iter()
        .chain(passwords)
        .find(|secret| !secret.is_empty())
        .unwrap_or_default()
}

fn demands_seal(server: &Server) -> bool {
    server.clients_must_authenticate() && server.config("tls-cluster") != b"yes"
}
