//! Commands encoded ahead of time, so that the client keeps the server busy.

use crate::harness::Server;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

#[derive(Clone, Default)]
pub struct Pipeline(Vec<u8>);

/// A 16-byte item that looks random.
pub fn item(id: u64) -> String {
    format!("{:016x}", id.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// `ids` cut into runs of `batch`.
pub fn batches(ids: Range<u64>, batch: u64) -> impl Iterator<Item = Range<u64>> {
    ids.clone().step_by(batch as usize).map(move |start| start..ids.end.min(start + batch))
}

impl Pipeline {
    /// Commands without arguments that hold spaces.
    pub fn of<T: AsRef<str>>(commands: impl IntoIterator<Item = T>) -> Self {
        let mut pipeline = Self::default();
        commands.into_iter().for_each(|command| pipeline.push(command.as_ref(), [""; 0]));
        pipeline
    }

    /// `command` with the items of `ids` as arguments, `batch` at a time.
    pub fn of_items(command: &str, ids: Range<u64>, batch: u64) -> Self {
        let mut pipeline = Self::default();
        batches(ids, batch).for_each(|ids| pipeline.push(command, ids.map(item)));
        pipeline
    }

    /// `command` with one argument that holds `batch` items, each followed by `ending`.
    pub fn of_blobs(command: &str, ids: Range<u64>, batch: u64, ending: &str) -> Self {
        let mut pipeline = Self::default();
        batches(ids, batch).for_each(|ids| {
            pipeline.push(command, [ids.map(|id| item(id) + ending).collect::<String>()])
        });
        pipeline
    }

    /// Appends the words of `command`, followed by `args`.
    pub fn push<T: AsRef<[u8]>>(&mut self, command: &str, args: impl IntoIterator<Item = T>) {
        let mut packed = redis::Cmd::new();
        packed.arg(command.split_whitespace().collect::<Vec<_>>());
        args.into_iter().for_each(|arg| _ = packed.arg(arg.as_ref()));
        packed.write_packed_command(&mut self.0);
    }

    pub fn then(mut self, more: &Self) -> Self {
        self.0.extend(&more.0);
        self
    }

    /// Sends every command, and reads every reply. None may be an error.
    ///
    /// It polls instead of sleeping, as the server would be charged for waking it up.
    pub fn send(&self, server: &Server) {
        const LAST_REPLY: &[u8] = b"$12\r\npipeline-end\r\n";
        let mut socket = UnixStream::connect(server.path("socket")).unwrap();
        socket.set_nonblocking(true).unwrap();
        let mut unsent = [&self.0[..], b"ECHO pipeline-end\r\n"];
        let (mut buffer, mut tail) = (vec![0; 1 << 20], Vec::new());
        let ready = |result: io::Result<usize>| match result {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            Ok(0) => panic!("the server closed the connection"),
            result => result.unwrap(),
        };
        while !tail.ends_with(LAST_REPLY) {
            if let Some(part) = unsent.iter_mut().find(|part| !part.is_empty()) {
                *part = &part[ready(socket.write(part))..];
            }
            let len = ready(socket.read(&mut buffer));
            tail.drain(..tail.len().saturating_sub(LAST_REPLY.len()));
            tail.extend(&buffer[len.saturating_sub(LAST_REPLY.len())..len]);
            // Polling flat out would fight the server for the socket's lock.
            let pause = Instant::now();
            while pause.elapsed() < Duration::from_micros(20) {}
        }
        let errors = server.client().run("INFO errorstats");
        assert!(!errors.contains("errorstat_"), "{errors}");
    }
}
