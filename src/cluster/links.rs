//! Turns off Nagle's algorithm on the links that we send by. Servers leave it on, and two small
//! messages in a row then wait 40 ms for a delayed acknowledgement.

use super::keys;
use host::bus::{self, NodeId};
use host::task;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// How long a link that was not found is left alone.
const RETRY_AFTER: Duration = Duration::from_secs(1);

enum Link {
    Found(i32, SocketAddr),
    Missing(Instant),
}

#[derive(Default)]
pub struct Links(BTreeMap<NodeId, Link>);

impl Links {
    /// A link may have been made anew since the last call, with the same descriptor or another.
    pub async fn make_prompt(&mut self, node: NodeId) {
        match self.0.get(&node) {
            Some(&Link::Found(descriptor, address))
                if bus::send_promptly_if_link(descriptor, address) => {}
            Some(Link::Missing(since)) if since.elapsed() < RETRY_AFTER => {}
            _ => _ = self.0.insert(node, find(node).await.unwrap_or(Link::Missing(Instant::now()))),
        }
    }
}

async fn find(node: NodeId) -> Option<Link> {
    let topology = task::with_server(|background| keys::topology(&background.server)).ok()?;
    let address = topology.primary(&node)?.bus_address?;
    for entry in std::fs::read_dir("/proc/self/fd").ok()? {
        let descriptor = entry.ok()?.file_name().to_str()?.parse().ok()?;
        if bus::send_promptly_if_link(descriptor, address) {
            return Some(Link::Found(descriptor, address));
        }
        task::pause().await;
    }
    None
}
