//! Strings that the module makes and hands to the server.

use super::Arg;
use redis_module::raw::RedisModuleString;
use std::ptr::null_mut;

#[repr(transparent)]
pub struct OwnedString(*mut RedisModuleString);

impl OwnedString {
    pub fn new(bytes: &[u8]) -> Self {
        // SAFETY: the server copies the bytes, and needs no context for that.
        Self(unsafe {
            api!(RedisModule_CreateString(null_mut(), bytes.as_ptr().cast(), bytes.len()))
        })
    }

    /// The parts one after another, each copied once.
    pub fn joining(parts: &[&[u8]]) -> Self {
        let string = Self::new(parts.first().copied().unwrap_or_default());
        for part in parts.iter().skip(1) {
            // SAFETY: nothing else refers to the string yet, and the server copies the bytes.
            unsafe {
                api!(RedisModule_StringAppendBuffer(
                    null_mut(),
                    string.0,
                    part.as_ptr().cast(),
                    part.len()
                ))
            };
        }
        string
    }

    /// # Safety
    /// The caller must own a reference to `string`, which this takes over.
    pub(super) unsafe fn from_raw(string: *mut RedisModuleString) -> Self {
        Self(string)
    }

    pub fn as_arg(&self) -> Arg<'_> {
        // SAFETY: the string lives as long as `self`.
        unsafe { Arg::from_raw(self.0) }
    }

    /// Passes the duty to free the string to the caller.
    pub(super) fn into_raw(self) -> *mut RedisModuleString {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Drop for OwnedString {
    fn drop(&mut self) {
        // SAFETY: this gives up the one reference that `new` made.
        unsafe { api!(RedisModule_FreeString(null_mut(), self.0)) };
    }
}
