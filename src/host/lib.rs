//! The only code that calls the module API. It knows no particular structure or command.

#![allow(unsafe_code)]

/// Calls a function that every supported server has.
macro_rules! api {
    ($function:ident($($argument:expr),* $(,)?)) => {
        (redis_module::raw::$function.unwrap_unchecked())($($argument),*)
    };
}

/// A function that only some servers have.
macro_rules! offered {
    ($function:ident) => {
        // SAFETY: the API table is written once, while the module loads.
        unsafe { redis_module::raw::$function }
    };
}

mod acl;
mod allocator;
mod args;
pub mod bus;
mod call;
pub mod clock;
mod command;
mod command_info;
mod db;
mod decimal;
mod deferred;
mod defrag;
mod error;
mod info;
mod items;
mod key;
mod key_mut;
mod log;
mod memory;
mod module;
mod native;
mod panic;
mod query;
mod rdb;
mod rebuild;
mod registration;
mod reply;
mod server;
mod setting;
mod string;
mod sweep;
pub mod syntax;
pub mod task;
pub mod timer;
mod total;

pub use allocator::ServerAllocator;
pub use args::{Arg, Args};
pub use call::Call;
pub use command::{Access, Command, Family, Keys};
pub use db::{Db, DistinctKeys, PerKey};
pub use error::{Error, Printable, Refusal, Result};
pub use info::Counter;
pub use items::Items;
pub use key::Key;
pub use key_mut::KeyMut;
pub use module::load;
pub use native::{Native, Type, TypeOf};
pub use query::Answer;
pub use rebuild::{LOAD, Rewrite};
pub use reply::Reply;
pub use server::Server;
pub use setting::{Domain, Setting};
pub use string::OwnedString;
pub use sweep::Sweeper;

use std::ffi::{CStr, CString, c_int, c_void};

const OK: c_int = 0;
const ERR: c_int = 1;

/// Text for the server. A NUL, which would cut it short, becomes a space.
fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

fn is_valkey() -> bool {
    // SAFETY: the pointer is only compared with null.
    unsafe { look_up::<unsafe extern "C" fn()>(c"ValkeyModule_Alloc") }.is_some()
}

/// Looks up an API function that the bindings do not know.
///
/// # Safety
/// `F` must be the function pointer type of the function called `name`.
unsafe fn look_up<F: Copy>(name: &CStr) -> Option<F> {
    let mut function: Option<F> = None;
    // SAFETY: the server stores one pointer, or nothing, through the second argument.
    unsafe { api!(RedisModule_GetApi(name.as_ptr(), (&raw mut function).cast::<c_void>())) };
    function
}
