//! Work that runs on the server's main thread, outside any command.

use super::Db;
use super::panic::guard;
use super::{Server, server};
use redis_module::raw::RedisModuleCtx;
use std::ffi::c_void;
use std::time::Duration;

/// How long a piece of a long job should take.
pub const SLICE: Duration = Duration::from_millis(1);

/// What a callback has in place of a call. It must select its database, and sees keys of every slot.
pub struct Background<'a> {
    pub db: Db<'a>,
    pub server: Server<'a>,
}

impl Background<'_> {
    /// # Safety
    /// `context` must be that of the running callback, and outlive the result.
    pub(super) unsafe fn new(context: *mut RedisModuleCtx) -> Self {
        // SAFETY: the caller vouches for the context.
        let (db, mut server) = unsafe { (Db::new(context), Server::new(context)) };
        server.is_background = true;
        Self { db, server }
    }
}

type Task = Box<dyn FnOnce(&mut Background)>;

/// Runs `task` once, after `delay`. Timers wait for a script or a load to end.
pub fn after(delay: Duration, task: impl FnOnce(&mut Background) + 'static) {
    let task = Box::into_raw(Box::<Task>::new(Box::new(task)));
    // SAFETY: the detached context is never freed, and `fire` takes the box back.
    unsafe {
        api!(RedisModule_CreateTimer(
            server::detached(),
            delay.as_millis() as i64,
            Some(fire),
            task.cast()
        ))
    };
}

unsafe extern "C" fn fire(context: *mut RedisModuleCtx, task: *mut c_void) {
    // SAFETY: this is the box from `after`, and the callback's context.
    let (task, mut background) =
        unsafe { (Box::from_raw(task.cast::<Task>()), Background::new(context)) };
    guard(|| task(&mut background));
}
