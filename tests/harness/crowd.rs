//! Many clients at once, and what they cost the servers.

use super::{Client, Server, packed};
use std::process::Command;
use std::sync::Once;

/// Connections that have not yet sent anything.
pub struct Crowd(Vec<Client>);

impl Crowd {
    /// Client `i` is connected to `server_of(i)`.
    pub fn connect<'s>(clients: usize, server_of: impl Fn(usize) -> &'s Server) -> Self {
        static FILE_LIMIT: Once = Once::new();
        FILE_LIMIT.call_once(raise_file_limit);
        Self((0..clients).map(|client| server_of(client).client()).collect())
    }

    /// Each client sends one command before any reads its reply.
    pub fn run(&mut self, command_of: impl Fn(usize) -> String) -> Vec<String> {
        self.send(command_of);
        self.replies()
    }

    pub fn send(&mut self, command_of: impl Fn(usize) -> String) {
        let commands: Vec<_> =
            (0..self.0.len()).map(|client| packed(&command_of(client), &[])).collect();
        for (client, command) in self.0.iter_mut().zip(commands) {
            client.send(&command).unwrap();
        }
    }

    pub fn replies(&mut self) -> Vec<String> {
        self.0.iter_mut().map(Client::receive_text).collect()
    }
}

/// The usual soft limit is 1,024 files.
fn raise_file_limit() {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap();
    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    let hard = line.split_whitespace().nth(1).unwrap();
    let arguments = [format!("--pid={}", std::process::id()), format!("--nofile={hard}:")];
    assert!(Command::new("prlimit").args(arguments).status().unwrap().success());
}

/// By how many bytes the resident memory of any of the servers rises during `load`, at most.
pub fn most_growth(servers: &[Server], load: impl FnOnce()) -> u64 {
    let reset_peak = |server: &Server| {
        std::fs::write(format!("/proc/{}/clear_refs", server.pid()), "5").unwrap();
        server.peak_resident_bytes()
    };
    let before: Vec<_> = servers.iter().map(reset_peak).collect();
    load();
    let growth =
        |(server, before): (&Server, u64)| server.peak_resident_bytes().saturating_sub(before);
    servers.iter().zip(before).map(growth).max().unwrap()
}
