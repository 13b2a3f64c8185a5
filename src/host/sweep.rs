//! Visits every value of a type in turn, a little at a time, so that it can shed what has expired
//! even if no command comes for it.

use super::string::OwnedString;
use super::timer::{self, Background, SLICE};
use super::{Arg, KeyMut, Server, Type};
use redis_module::raw::{RedisModuleCtx, RedisModuleKey, RedisModuleScanCursor, RedisModuleString};
use std::ffi::c_void;
use std::time::{Duration, Instant};

/// Between slices, while there is nothing to shed, and while there is.
const IDLE_PAUSE: Duration = Duration::from_millis(200);
const BUSY_PAUSE: Duration = Duration::from_millis(10);

pub struct Sweeper {
    pub native_type: &'static Type,
    /// Sheds a small part, propagates that, and returns whether there may be more. It runs on
    /// primaries only. The key may have changed or gone since it was found.
    pub sweep: fn(KeyMut, &Server) -> bool,
}

struct Walk {
    sweeper: &'static Sweeper,
    cursor: *mut RedisModuleScanCursor,
    database: i32,
    /// Whether the cursor has reached the end of the database.
    exhausted: bool,
    found: Vec<OwnedString>,
}

pub(super) fn start(sweeper: &'static Sweeper) {
    // SAFETY: the call has no preconditions. The cursor lives as long as the module.
    let cursor = unsafe { api!(RedisModule_ScanCursorCreate()) };
    resume(Walk { sweeper, cursor, database: 0, exhausted: false, found: Vec::new() }, IDLE_PAUSE);
}

fn resume(mut walk: Walk, pause: Duration) {
    timer::after(pause, move |background| {
        let due =
            walk.sweeper.native_type.values.get() > 0 && background.server.may_write().is_ok();
        let busy = due && super::panic::guard(|| walk.run_slice(background)) == Some(true);
        resume(walk, if busy { BUSY_PAUSE } else { IDLE_PAUSE });
    });
}

impl Walk {
    /// Works for one slice, or to the end of the last database. Returns whether it shed anything.
    fn run_slice(&mut self, background: &mut Background) -> bool {
        let (deadline, mut busy) = (Instant::now() + SLICE, false);
        background.db.leave_idle_times();
        while Instant::now() < deadline {
            if !background.db.select(self.database) {
                self.database = 0;
                break;
            } else if let Some(name) = self.found.pop() {
                if (self.sweeper.sweep)(background.db.write(name.as_arg()), &background.server) {
                    self.found.push(name);
                    busy = true;
                }
            } else if self.exhausted {
                (self.database, self.exhausted) = (self.database + 1, false);
                // SAFETY: the cursor is alive.
                unsafe { api!(RedisModule_ScanCursorRestart(self.cursor)) };
            } else {
                let (context, cursor) = (background.server.context, self.cursor);
                // SAFETY: the context and the cursor are alive, and `collect` gets this walk.
                self.exhausted = unsafe {
                    api!(RedisModule_Scan(context, cursor, Some(collect), (&raw mut *self).cast()))
                } == 0;
            }
        }
        busy
    }
}

unsafe extern "C" fn collect(
    _context: *mut RedisModuleCtx,
    name: *mut RedisModuleString,
    key: *mut RedisModuleKey,
    walk: *mut c_void,
) {
    // SAFETY: this is the pointer given to the scan; the name and the key last for the callback.
    unsafe {
        let walk = &mut *walk.cast::<Walk>();
        if api!(RedisModule_ModuleTypeGetType(key)) == walk.sweeper.native_type.handle() {
            walk.found.push(OwnedString::new(Arg::from_raw(name).bytes()));
        }
    }
}
