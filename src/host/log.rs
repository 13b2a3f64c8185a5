//! Lines for the server's log.

use super::{c_text, server};
use std::ffi::CStr;

pub fn notice(message: &str) {
    write(c"notice", message);
}

pub fn warning(message: &str) {
    write(c"warning", message);
}

fn write(level: &CStr, message: &str) {
    let message = c_text(message);
    // SAFETY: logging works on any thread and with a null context. The message is an argument
    // of the format, never the format.
    unsafe {
        api!(RedisModule_Log(server::detached(), level.as_ptr(), c"%s".as_ptr(), message.as_ptr()))
    };
}
