//! Reading the server's own `INFO`. That runs no command, so keys may be open meanwhile.

use super::Server;
use redis_module::raw::RedisModuleServerInfoData;
use std::ffi::CStr;
use std::ptr::null_mut;

/// One section, as it was when it was asked for.
pub(super) struct Section(*mut RedisModuleServerInfoData);

impl Server<'_> {
    pub(super) fn info(&self, section: &CStr) -> Section {
        // SAFETY: the call needs no context.
        Section(unsafe { api!(RedisModule_GetServerInfo(null_mut(), section.as_ptr())) })
    }
}

impl Section {
    /// Empty if the field is not there.
    pub(super) fn text(&self, field: &CStr) -> &str {
        // SAFETY: the text, if there is one, ends in a NUL and lives as long as the section.
        unsafe {
            let text = api!(RedisModule_ServerInfoGetFieldC(self.0, field.as_ptr()));
            if text.is_null() { "" } else { CStr::from_ptr(text).to_str().unwrap_or_default() }
        }
    }

    /// 0 if the field is not there.
    pub(super) fn number(&self, field: &CStr) -> u64 {
        self.text(field).parse().unwrap_or(0)
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        // SAFETY: the section is not used again.
        unsafe { api!(RedisModule_FreeServerInfo(null_mut(), self.0)) };
    }
}
