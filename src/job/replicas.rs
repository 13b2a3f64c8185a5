//! A result from several slots goes to replicas as a whole value. A replica whose buffer passes the
//! hard `client-output-buffer-limit` is dropped, and must sync from the start.

use crate::cluster::{ClusterError, TIMEOUT_MS};
use host::timer::Background;
use host::{Remembered, Result, Server, task};
use std::cell::Cell;
use std::time::{Duration, Instant};

/// The server's default for that limit.
const DEFAULT_BUFFER_BYTES: usize = 256 << 20;

/// The server's default limit on an argument.
const LARGEST_RESULT: usize = 512 << 20;

thread_local! {
    static BUFFER_BYTES: Remembered<usize> = Remembered::default();
    /// What results have added since the buffers were last seen to be nearly empty.
    static UNSEEN_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// A result may take half of a replica's buffer, and those before it less than the other half.
#[derive(Clone, Copy)]
pub struct ReplicaBuffer {
    bytes: usize,
}

impl ReplicaBuffer {
    pub fn of(background: &mut Background) -> Self {
        let Background { db, server } = background;
        let read = || hard_limit(&db.config("client-output-buffer-limit"));
        Self { bytes: BUFFER_BYTES.with(|bytes| bytes.get(server, read)) }
    }

    pub fn admit(self, bytes: usize, server: &Server) -> Result {
        let (limit, reason) = if bytes > LARGEST_RESULT {
            (LARGEST_RESULT, "it is propagated as one argument")
        } else if bytes > self.bytes / 2 && server.has_replicas() {
            (self.bytes / 2, "raise client-output-buffer-limit for replicas to twice that")
        } else {
            return Ok(());
        };
        Err(ClusterError::ResultTooLarge { bytes, limit, reason }.into())
    }

    /// Waits until replicas have taken earlier results. One that takes none in time is left to the
    /// server's own limits, as for any write.
    pub async fn drain(self) {
        let deadline = Instant::now() + Duration::from_millis(TIMEOUT_MS.integer());
        while UNSEEN_BYTES.get() > self.bytes / 8 {
            let unseen = UNSEEN_BYTES.get();
            // What is propagated reaches the buffers only at the end of its slice.
            task::sleep(Duration::from_millis(2)).await;
            let waiting = task::with_server(|background| background.db.longest_replica_buffer());
            let has_drained = waiting <= self.bytes / 4 || Instant::now() > deadline;
            if has_drained && UNSEEN_BYTES.get() == unseen {
                UNSEEN_BYTES.set(0);
            }
        }
    }
}

pub fn note_propagated(bytes: usize) {
    UNSEEN_BYTES.set(UNSEEN_BYTES.get().saturating_add(bytes));
}

/// The setting lists each class of client with its hard limit, soft limit and seconds.
fn hard_limit(setting: &[u8]) -> usize {
    let words = setting.split(|&byte| byte == b' ');
    let hard = words.skip_while(|word| ![&b"slave"[..], b"replica"].contains(word)).nth(1);
    match hard.and_then(|hard| btoi::btou(hard).ok()) {
        Some(0) => usize::MAX,
        bytes => bytes.unwrap_or(DEFAULT_BUFFER_BYTES),
    }
}
