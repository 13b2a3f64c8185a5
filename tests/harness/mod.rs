//! Real servers on loopback, and a client whose replies compare as text.

mod client;
mod cluster;
mod crowd;
mod library;
pub mod loads;
mod server;
mod skip;
mod watchdog;

pub use client::{Client, packed, text};
pub use cluster::{Cluster, Failover, SLOT_OF_B, SLOT_OF_C};
pub use crowd::{Crowd, most_growth};
#[allow(unused_imports, reason = "only the benchmark needs it")]
pub use library::cargo_build;
pub use library::library;
pub use server::{Server, Setup};
pub use skip::{skip, skipped_before};
pub use watchdog::LONGEST_WAIT;

use std::time::{Duration, Instant};

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// `prefix0 prefix1 ...`, as the arguments of a command.
pub fn items(prefix: &str, numbers: std::ops::Range<u64>) -> String {
    numbers.map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(" ")
}

/// Runs `test` on a primary, and checks that a replica with other settings ends with its bytes.
pub fn replicated(setup: Setup, test: impl FnOnce(&mut Client)) {
    let other_settings = "cf-initial-size 600 cf-bucket-size 5 cf-max-iterations 3 \
                          cf-expansion-factor 0 cf-max-expansions 1";
    let (primary, replica) =
        (setup.start(), Setup::default().load_arguments(other_settings).start());
    replica.follow(&primary);
    test(&mut primary.client());
    replica.assert_mirrors(&primary);
    assert!(!replica.log().contains("CRITICAL"), "the replica answered its primary with an error");
}
