//! The bound on memory that messages between nodes may hold.

use base::memory::OutOfMemory;
use bytes::Bytes;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PoolError {
    #[error(
        "TRYAGAIN {wanted} more bytes in flight between nodes would exceed sluicebox.cluster-memory ({limit})"
    )]
    Busy { wanted: usize, limit: usize },
    #[error(
        "ERR {wanted} bytes must pass between nodes, which exceeds sluicebox.cluster-memory ({limit})"
    )]
    TooLarge { wanted: usize, limit: usize },
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

#[derive(Clone)]
pub struct Pool {
    pub limit: usize,
    held: Arc<AtomicUsize>,
    /// The last large buffer to be dropped. The allocator would give its pages back at once, and
    /// faulting them in again costs more than filling them.
    spare: Arc<Mutex<Vec<u8>>>,
}

const SPARE_SIZES: RangeInclusive<usize> = 4 << 20..=64 << 20;

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { limit, held: Arc::default(), spare: Arc::default() }
    }

    pub fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub fn has_spare(&self) -> bool {
        self.spare.lock().unwrap().capacity() > 0
    }

    pub fn free_spare(&self) {
        *self.spare.lock().unwrap() = Vec::new();
    }

    /// An empty buffer with room for `bytes`.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer, PoolError> {
        let mut buffer =
            Buffer { bytes: Vec::new(), is_warm: false, leased: 0, pool: self.clone() };
        buffer.lease(bytes)?;
        if bytes >= *SPARE_SIZES.start() {
            let spare = std::mem::take(&mut *self.spare.lock().unwrap());
            buffer.bytes = Some(spare)
                .filter(|spare| (bytes..=bytes + bytes / 8).contains(&spare.capacity()))
                .unwrap_or_default();
            buffer.is_warm = buffer.bytes.capacity() > 0;
        }
        buffer.bytes.try_reserve_exact(bytes).or(Err(OutOfMemory { bytes }))?;
        Ok(buffer)
    }
}

/// Bytes that count against a pool until they are dropped.
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// Whether its pages have been touched before.
    pub is_warm: bool,
    leased: usize,
    pool: Pool,
}

impl Buffer {
    fn lease(&mut self, bytes: usize) -> Result<(), PoolError> {
        let (others, limit) = (self.pool.held() - self.leased, self.pool.limit);
        if bytes > limit {
            return Err(PoolError::TooLarge { wanted: bytes, limit });
        } else if bytes > self.leased && others + bytes > limit {
            return Err(PoolError::Busy { wanted: bytes, limit });
        }
        self.pool.held.store(others + bytes, Relaxed);
        self.leased = bytes;
        Ok(())
    }

    /// Settles up for what was written, which may be more or less than was reserved.
    pub fn freeze(mut self) -> Result<Bytes, PoolError> {
        if self.bytes.len() < self.bytes.capacity() / 2 {
            self.bytes.shrink_to_fit();
        }
        self.lease(self.leased.min(self.bytes.capacity()).max(self.bytes.len()))?;
        Ok(Bytes::from_owner(self))
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.held.fetch_sub(self.leased, Relaxed);
        if SPARE_SIZES.contains(&self.bytes.capacity()) {
            self.bytes.clear();
            *self.pool.spare.lock().unwrap() = std::mem::take(&mut self.bytes);
        }
    }
}
