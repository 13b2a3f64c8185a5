//! Starts, restarts and stops the server that `REDIS_SERVER` names.

use super::{Client, library, wait_until, watchdog};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, fs, thread};
use tempfile::TempDir;

fn program() -> String {
    env::var("REDIS_SERVER").unwrap_or("redis-server".into())
}

/// A free port whose cluster bus port is free too. Both are below those that the kernel hands out.
///
/// They are taken in turn, as a stopped server's peers still dial its port, and it may restart.
fn free_port() -> u16 {
    const PORTS: u32 = 10_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(..PORTS).into());
    let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    (0..PORTS)
        .map(|_| 12_000 + (NEXT.fetch_add(1, Relaxed) % PORTS) as u16)
        .find(|&port| is_free(port) && is_free(port + 10_000))
        .expect("no port is free")
}

/// `IO_THREADS=3` gives every server that many I/O threads.
///
/// Valkey wakes them only under load. Kept awake they spin, and a few clusters starve the machine.
fn io_threads_config() -> Vec<String> {
    let Ok(threads) = env::var("IO_THREADS") else { return Vec::new() };
    let mut config = vec![format!("io-threads {threads}")];
    if Server::version() < (8, 0) {
        config.push("io-threads-do-reads yes".into());
    }
    config
}

/// How to start a server.
#[derive(Clone)]
pub struct Setup {
    pub program: String,
    /// What follows each `loadmodule`.
    pub modules: Vec<String>,
    pub config: Vec<String>,
    /// What the harness's clients authenticate with.
    pub password: Option<String>,
    /// Whether the allocator overwrites new and freed memory, so that a stale pointer shows.
    pub has_junk: bool,
}

impl Default for Setup {
    fn default() -> Self {
        let mut setup = Self { has_junk: true, ..Self::bare() };
        setup.modules.push(library("sluicebox"));
        if Server::version() >= (7, 0) {
            // A replica or an AOF replay that refuses what was propagated then stops the server.
            setup.config.extend(
                ["enable-debug-command yes", "propagation-error-behavior panic"].map(String::from),
            );
        }
        setup
    }
}

impl Setup {
    /// With no module and no debugging aids.
    pub fn bare() -> Self {
        Self {
            program: program(),
            modules: Vec::new(),
            config: io_threads_config(),
            password: None,
            has_junk: false,
        }
    }

    /// For measuring resident memory: junk touches pages that would otherwise stay untouched.
    pub fn without_junk(self) -> Self {
        Self { has_junk: false, ..self }
    }

    pub fn config(mut self, line: &str) -> Self {
        self.config.push(line.into());
        self
    }

    /// With an AOF that has every acknowledged write.
    pub fn durable(self) -> Self {
        self.config("appendonly yes").config("appendfsync always")
    }

    pub fn load_arguments(mut self, arguments: &str) -> Self {
        self.modules[0] += &format!(" {arguments}");
        self
    }

    pub fn start(self) -> Server {
        self.try_start().unwrap_or_else(|log| panic!("the server did not start:\n{log}"))
    }

    /// Fails with the server's log.
    pub fn try_start(self) -> Result<Server, String> {
        let mut server =
            Server { setup: self, folder: tempfile::tempdir().unwrap(), port: 0, process: None };
        server.launch().map(|()| server)
    }
}

pub struct Server {
    pub setup: Setup,
    folder: TempDir,
    pub port: u16,
    process: Option<Child>,
}

impl Server {
    pub fn start() -> Self {
        Setup::default().start()
    }

    /// Starts on a `dump.rdb` or an `appendonly.aof`.
    pub fn start_on(file: &str, content: &[u8]) -> Self {
        let mut server = Self::start();
        server.stop();
        fs::write(server.path(file), content).unwrap();
        if file.ends_with(".aof") {
            server.setup.config.push("appendonly yes".into());
        }
        server.restart();
        server
    }

    /// The major and minor version. Valkey's are 9 and up, above those of any Redis supported.
    pub fn version() -> (u32, u32) {
        static VERSION: LazyLock<(u32, u32)> = LazyLock::new(|| {
            let output = Command::new(program())
                .arg("--version")
                .output()
                .expect("no server: use `make test`");
            let output = String::from_utf8(output.stdout).unwrap();
            let mut numbers =
                output.split_once("v=").unwrap().1.split('.').map(|number| number.parse().unwrap());
            (numbers.next().unwrap(), numbers.next().unwrap())
        });
        *VERSION
    }

    /// The path of a program that comes with the server, or else just its name.
    pub fn tool(name: &str) -> PathBuf {
        Some(Path::new(&program()).with_file_name(name))
            .filter(|path| path.exists())
            .unwrap_or(name.into())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("log")).unwrap_or_default()).into()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    /// A RESP2 connection.
    pub fn client(&self) -> Client {
        self.connect(2).unwrap()
    }

    fn connect(&self, protocol: u8) -> redis::RedisResult<Client> {
        let mut client = Client::connect(&self.path("socket"), protocol, self.pid())?;
        self.setup
            .password
            .iter()
            .try_for_each(|password| client.try_call(&format!("AUTH {password}"), &[]).map(drop))?;
        Ok(client)
    }

    /// A size from the process's status, in bytes.
    fn status(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        status
            .split_once(field)
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
            << 10
    }

    pub fn peak_resident_bytes(&self) -> u64 {
        self.status("VmHWM:")
    }

    /// As `ulimit -v` does, leaving the process this much more than it has.
    pub fn limit_address_space(&self, more_bytes: u64) {
        let limit = format!("--as={}", self.status("VmSize:") + more_bytes);
        assert!(
            Command::new("prlimit")
                .args(["--pid", &self.pid().to_string(), &limit])
                .status()
                .unwrap()
                .success()
        );
    }

    /// The AOF, whether it is one file or several.
    pub fn aof(&self) -> Vec<u8> {
        let parts = fs::read_dir(self.path("appendonlydir"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = parts
            .chain([self.path("appendonly.aof")])
            .filter(|file| file.extension().is_some_and(|extension| extension == "aof"))
            .collect();
        files.sort_by_key(|file| !file.to_string_lossy().contains(".base."));
        files.iter().flat_map(|file| fs::read(file).unwrap_or_default()).collect()
    }

    pub fn is_running(&self) -> bool {
        self.process.is_some()
    }

    /// Sends the process a signal, such as `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        assert!(watchdog::signal(self.pid(), name));
    }

    #[allow(dead_code, reason = "only the benchmark needs one")]
    pub fn tcp_client(&self) -> Client {
        let settings = redis::io::tcp::TcpSettings::default().set_nodelay(true);
        let address =
            redis::IntoConnectionInfo::into_connection_info(("127.0.0.1", self.port)).unwrap();
        let client = redis::Client::open(address.set_tcp_settings(settings)).unwrap();
        Client(client.get_connection().unwrap(), self.pid())
    }

    pub fn resp3_client(&self) -> Client {
        self.connect(3).unwrap()
    }

    /// Kills the process, so that only what it had written survives, and starts it again.
    pub fn restart(&mut self) {
        self.stop();
        self.launch().unwrap_or_else(|log| panic!("the server did not restart:\n{log}"));
    }

    pub fn stop(&mut self) {
        if !self.is_running() {
            return;
        }
        let panics = if thread::panicking() {
            None
        } else {
            self.connect(2)
                .and_then(|mut client| client.try_info("sluicebox_panics"))
                .ok()
                .flatten()
        };
        let mut process = self.process.take().unwrap();
        _ = process.kill();
        _ = process.wait();
        if thread::panicking() {
            eprintln!("--- log of the server on port {}\n{}", self.port, self.log());
        } else if self.log().contains("BUG REPORT") || panics.is_some_and(|count| count != "0") {
            panic!("the server crashed or the module panicked:\n{}", self.log());
        }
    }

    /// Makes this server a replica of `primary`, and waits for the first sync.
    pub fn follow(&self, primary: &Self) {
        let mut client = self.client();
        client.check(&format!("REPLICAOF 127.0.0.1 {}", primary.port), "OK");
        wait_until("the replica has synced", || client.info("master_link_status") == "up");
    }

    /// Waits until this replica has applied all that `primary` has done.
    pub fn catch_up(&self, primary: &Self) {
        let offset =
            |server: &Self| server.client().info("master_repl_offset").parse::<u64>().unwrap();
        let wanted = offset(primary);
        wait_until("the replica has caught up", || offset(self) >= wanted);
    }

    /// Checks that this replica, once it has caught up, holds the same bytes as `primary`.
    #[track_caller]
    pub fn assert_mirrors(&self, primary: &Self) {
        self.catch_up(primary);
        self.client().check("DEBUG DIGEST", &primary.client().run("DEBUG DIGEST"));
    }

    fn launch(&mut self) -> Result<(), String> {
        // Another process may take the port between our choosing it and the server's binding it.
        loop {
            if self.port == 0 {
                self.port = free_port();
            }
            self.process = Some(self.spawn());
            let mut exited = false;
            wait_until("the server is up", || {
                exited = self.process.as_mut().unwrap().try_wait().unwrap().is_some();
                let loading = self.connect(2).and_then(|mut client| client.try_info("loading"));
                exited || loading.is_ok_and(|loading| loading.is_none_or(|loading| loading == "0"))
            });
            if !exited {
                return Ok(());
            }
            self.process = None;
            if !self.log().contains("Address already in use") {
                return Err(self.log());
            }
            fs::remove_file(self.path("log")).unwrap();
            self.port = 0;
        }
    }

    fn spawn(&self) -> Child {
        let folder = self.folder.path().display();
        let mut config = format!(
            "bind 127.0.0.1\nport {}\nunixsocket {folder}/socket\ndir {folder}\nsave \"\"\n",
            self.port
        );
        config += "repl-diskless-sync-delay 0\n";
        config.extend(self.setup.modules.iter().map(|module| format!("loadmodule {module}\n")));
        config += &self.setup.config.join("\n");
        fs::write(self.path("redis.conf"), config).unwrap();

        let log = fs::File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut server = Command::new(&self.setup.program);
        if self.setup.has_junk {
            // The system's jemalloc reads the first, and one that is built into the server the second.
            server.env("MALLOC_CONF", "junk:true").env("JE_MALLOC_CONF", "junk:true");
        }
        server
            .arg(self.path("redis.conf"))
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}
