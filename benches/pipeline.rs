//! Commands encoded ahead of time, so that the client keeps the server busy.

use crate::harness::{LONGEST_WAIT, Server};
use crate::script::{Step, Words};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Pipeline(Vec<u8>);

impl Pipeline {
    pub fn of(steps: &[Step]) -> Self {
        let mut pipeline = Self::default();
        steps.iter().for_each(|step| step.for_each_command(&[], |words| pipeline.push(&words)));
        pipeline
    }

    pub fn push(&mut self, words: &Words) {
        write!(self.0, "*{}\r\n", words.len()).unwrap();
        for word in words {
            write!(self.0, "${}\r\n", word.len()).unwrap();
            self.0.extend(word);
            self.0.extend(b"\r\n");
        }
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
        let deadline = Instant::now() + LONGEST_WAIT;
        while !tail.ends_with(LAST_REPLY) {
            if let Some(part) = unsent.iter_mut().find(|part| !part.is_empty()) {
                *part = &part[ready(socket.write(part))..];
            }
            let len = ready(socket.read(&mut buffer));
            tail.drain(..tail.len().saturating_sub(LAST_REPLY.len()));
            tail.extend(&buffer[len.saturating_sub(LAST_REPLY.len())..len]);
            // Polling flat out would fight the server for the socket's lock.
            let pause = Instant::now();
            assert!(pause < deadline, "the server did not answer");
            while pause.elapsed() < Duration::from_micros(20) {}
        }
        let errors = server.client().run("INFO errorstats");
        assert!(!errors.contains("errorstat_"), "{errors}");
    }
}
