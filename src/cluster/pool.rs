//! The bound on memory that messages between nodes may hold.

use crate::structures::memory::OutOfMemory;
use bytes::Bytes;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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

#[derive(Clone, Default)]
pub struct Pool {
    pub limit: usize,
    held: Arc<AtomicUsize>,
}

impl Pool {
    pub fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// An empty buffer with room for `bytes`.
    pub fn buffer(&self, bytes: usize) -> Result<Buffer, PoolError> {
        let mut buffer = Buffer { bytes: Vec::new(), leased: 0, pool: self.clone() };
        buffer.lease(bytes)?;
        buffer.bytes.try_reserve_exact(bytes).or(Err(OutOfMemory { bytes }))?;
        Ok(buffer)
    }
}

/// Bytes that count against a pool until they are dropped.
pub struct Buffer {
    pub bytes: Vec<u8>,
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
        self.lease(self.bytes.capacity())?;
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
    }
}
