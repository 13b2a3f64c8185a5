//! Ends a wait for a server that never answers, by killing the server.
//!
//! The end of any child process can interrupt a read that has a timeout, and the server's own
//! `timeout` spares subscribers and blocked clients, and needs a server that still runs.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

pub const LONGEST_WAIT: Duration = Duration::from_secs(180);

/// Which process each thread waits for, and since when.
static WAITS: LazyLock<Mutex<HashMap<ThreadId, (u32, Instant)>>> = LazyLock::new(|| {
    thread::spawn(patrol);
    Mutex::default()
});

fn patrol() {
    loop {
        thread::sleep(Duration::from_secs(1));
        let mut waits = WAITS.lock().unwrap();
        for (_, (pid, _)) in waits.extract_if(|_, (_, since)| since.elapsed() > LONGEST_WAIT) {
            signal(pid, "KILL");
        }
    }
}

/// Returns whether the signal was sent.
pub fn signal(pid: u32, name: &str) -> bool {
    let kill = Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
    kill.is_ok_and(|status| status.success())
}

/// Runs `wait`, which must end if the process does, and panics if that had to be killed.
pub fn watch<T>(pid: u32, wait: impl FnOnce() -> T) -> T {
    let waiter = thread::current().id();
    WAITS.lock().unwrap().insert(waiter, (pid, Instant::now()));
    let outcome = wait();
    let was_in_time = WAITS.lock().unwrap().remove(&waiter).is_some();
    assert!(was_in_time, "the server was killed, as it did not answer in {LONGEST_WAIT:?}");
    outcome
}
