//! A structure's fields in an RDB file, a `DUMP` payload or a digest.

use base::stored::{DecodeError, Reader, TRUNCATED, Writer};
use redis_module::raw::{RedisModuleDigest, RedisModuleIO};

/// Wraps the handle that a load or save callback was given, for the length of that callback.
pub(super) struct Rdb(pub(super) *mut RedisModuleIO);

impl Writer for Rdb {
    fn unsigned(&mut self, value: u64) {
        // SAFETY: the handle is alive.
        unsafe { api!(RedisModule_SaveUnsigned(self.0, value)) };
    }

    fn double(&mut self, value: f64) {
        // SAFETY: the handle is alive.
        unsafe { api!(RedisModule_SaveDouble(self.0, value)) };
    }

    fn bytes(&mut self, value: &[u8]) {
        // Redis 6.2 tries to parse up to 11 bytes as a number, and reads on until a zero byte.
        let mut terminated = [0; 12];
        let value = if value.len() < terminated.len() {
            terminated[..value.len()].copy_from_slice(value);
            &terminated[..value.len()]
        } else {
            value
        };
        // SAFETY: the handle is alive, and the bytes are only read.
        unsafe { api!(RedisModule_SaveStringBuffer(self.0, value.as_ptr().cast(), value.len())) };
    }
}

impl Rdb {
    /// A read that fails gives zero or nothing, so only then is the server asked.
    fn checked<T: Default + PartialEq>(&self, value: T) -> Result<T, DecodeError> {
        // SAFETY: the handle is alive.
        let has_failed =
            value == T::default() && unsafe { api!(RedisModule_IsIOError(self.0)) } != 0;
        if has_failed { Err(TRUNCATED) } else { Ok(value) }
    }
}

impl Reader for Rdb {
    fn unsigned(&mut self) -> Result<u64, DecodeError> {
        // SAFETY: the handle is alive.
        self.checked(unsafe { api!(RedisModule_LoadUnsigned(self.0)) })
    }

    fn double(&mut self) -> Result<f64, DecodeError> {
        // SAFETY: the handle is alive.
        self.checked(unsafe { api!(RedisModule_LoadDouble(self.0)) })
    }

    fn bytes(&mut self) -> Result<Vec<u8>, DecodeError> {
        let mut len = 0;
        // SAFETY: the handle is alive. The buffer comes from the allocator that Rust uses too,
        // so a vector can own it; but an empty vector frees nothing.
        let bytes = unsafe {
            let buffer = api!(RedisModule_LoadStringBuffer(self.0, &mut len));
            if buffer.is_null() || len == 0 {
                api!(RedisModule_Free(buffer.cast()));
                Vec::new()
            } else {
                Vec::from_raw_parts(buffer.cast(), len, len)
            }
        };
        self.checked(bytes)
    }
}

/// Wraps the handle that a digest callback was given, for the length of that callback.
pub(super) struct Digest(pub(super) *mut RedisModuleDigest);

impl Writer for Digest {
    fn unsigned(&mut self, value: u64) {
        self.bytes(&value.to_le_bytes());
    }

    fn double(&mut self, value: f64) {
        self.bytes(&value.to_le_bytes());
    }

    fn bytes(&mut self, value: &[u8]) {
        // SAFETY: the handle is alive, and the bytes are only read.
        unsafe {
            api!(RedisModule_DigestAddStringBuffer(self.0, value.as_ptr().cast(), value.len()))
        };
    }
}
