//! The node's one bound on memory in flight, and how it is shared out.

use super::MEMORY;
use host::{MemoryFigures, Remembered, Server};

const WITHOUT_MAXMEMORY: u64 = 1 << 30;

/// A small cache still combines operands of ordinary size.
const LEAST_BY_MAXMEMORY: u64 = 128 << 20;

/// Even on a machine that has nothing to spare.
const LEAST_AUTOMATIC: u64 = 16 << 20;

const MOST_SPARE: usize = 48 << 20;

/// Jobs wait for other nodes to serve them, so serving must never wait for jobs to end. Each has a
/// share of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Limits {
    pub bound: usize,
    /// For the commands that this node runs.
    pub jobs: usize,
    /// For what other nodes ask of it.
    pub serving: usize,
    /// For packets that have come and are not yet read.
    pub inbox: usize,
    /// For blocks that are kept for reuse.
    pub spare: usize,
    /// The windows of all sessions together.
    pub windows: usize,
    /// New writes are refused while those whose clients have left take more than this.
    pub abandoned: usize,
}

thread_local!(static FIGURES: Remembered<MemoryFigures> = Remembered::default());

impl Limits {
    pub fn present(server: &Server) -> Self {
        let figures = FIGURES.with(|figures| figures.get(server, || server.memory_figures()));
        Self::of(Some(MEMORY.integer()).filter(|&bytes| bytes > 0), figures)
    }

    fn of(setting: Option<u64>, memory: MemoryFigures) -> Self {
        let free = memory.machine.saturating_sub(memory.used);
        let automatic = memory
            .maxmemory
            .map_or(WITHOUT_MAXMEMORY, |bytes| bytes.max(LEAST_BY_MAXMEMORY))
            .min(free / 2);
        let bound = setting.unwrap_or(automatic.max(LEAST_AUTOMATIC)) as usize;
        let (inbox, spare) = (bound / 16, (bound / 16).min(MOST_SPARE));
        // What is on a link is in the server's own buffers, which do count against `maxmemory`.
        let windows = memory.maxmemory.map_or(inbox, |bytes| inbox.min(bytes as usize / 128));
        Self {
            bound,
            jobs: bound / 2,
            serving: bound / 8 * 3,
            spare,
            inbox,
            windows,
            abandoned: bound / 16,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_follows_maxmemory_and_what_the_machine_has_left() {
        let bound_mb = |setting: Option<u64>, maxmemory: Option<u64>, machine: u64| {
            let maxmemory = maxmemory.map(|mb| mb << 20);
            let figures = MemoryFigures { used: 100 << 20, maxmemory, machine: machine << 20 };
            let limits = Limits::of(setting.map(|mb| mb << 20), figures);
            assert!(limits.jobs + limits.serving + limits.inbox + limits.spare <= limits.bound);
            limits.bound >> 20
        };
        assert_eq!(bound_mb(None, None, 16_000), 1024);
        assert_eq!(bound_mb(None, None, 500), 200);
        assert_eq!(bound_mb(None, Some(256), 16_000), 256);
        assert_eq!(bound_mb(None, Some(4000), 4100), 2000);
        assert_eq!(bound_mb(None, Some(20), 16_000), 128);
        assert_eq!(bound_mb(None, Some(100), 110), 16);
        assert_eq!(bound_mb(Some(8), Some(256), 16_000), 8);
    }
}
