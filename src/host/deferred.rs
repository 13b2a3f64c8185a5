//! Blocks a client until a task has its answer.

use super::error::HostError;
use super::panic::guard;
use super::task::Task;
use super::{Call, Error, OK, Reply, Result, Server, timer};
use redis_module::raw::{self, RedisModuleBlockedClient, RedisModuleCtx, RedisModuleString};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;
use std::time::Duration;

type Outcome = Option<Result<Box<dyn FnOnce(&mut Reply)>>>;

/// What becomes of a job whose client disconnects.
#[derive(Clone, Copy)]
pub enum IfClientLeaves {
    Cancel,
    /// Meanwhile it adds this much to [`abandoned_bytes`].
    Finish {
        bytes: usize,
    },
}

/// A blocked client and its job.
struct Wait {
    /// Until it is unblocked.
    client: Cell<Option<*mut RedisModuleBlockedClient>>,
    if_client_leaves: IfClientLeaves,
}

thread_local! {
    static WAITING: RefCell<BTreeMap<*mut RedisModuleBlockedClient, (Task, Rc<Wait>)>> =
        RefCell::default();
    static ABANDONED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// The size of the jobs that go on without their clients. Unlike the others, their number is not
/// limited by `maxclients`.
pub fn abandoned_bytes() -> usize {
    ABANDONED_BYTES.get()
}

impl Wait {
    /// Returns false if that has been done. The server demands it even if the client has left.
    fn unblock(&self, outcome: Outcome) -> bool {
        let Some(client) = self.client.take() else { return false };
        WAITING.with_borrow_mut(|waiting| waiting.remove(&client));
        // SAFETY: the handle is used for the last time, and `free` takes the box back.
        unsafe { api!(RedisModule_UnblockClient(client, Box::into_raw(Box::new(outcome)).cast())) };
        true
    }
}

/// Ends the wait when it is dropped, however the job ended.
struct Ending {
    wait: Rc<Wait>,
    /// Stays `None` if the task panics or is cancelled.
    outcome: Outcome,
}

impl Drop for Ending {
    fn drop(&mut self) {
        if !self.wait.unblock(self.outcome.take())
            && let IfClientLeaves::Finish { bytes } = self.wait.if_client_leaves
        {
            ABANDONED_BYTES.set(ABANDONED_BYTES.get() - bytes);
        }
    }
}

impl Server<'_> {
    /// False in a transaction or a script.
    pub fn can_defer(&self) -> bool {
        !self.has_flag(
            raw::REDISMODULE_CTX_FLAGS_LUA
                | raw::REDISMODULE_CTX_FLAGS_MULTI
                | raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING,
        )
    }
}

impl Call<'_> {
    /// Runs `job` as a task, and then `write` with its result.
    pub fn defer<T: 'static>(
        &mut self,
        if_client_leaves: IfClientLeaves,
        job: impl Future<Output = Result<T>> + 'static,
        write: impl FnOnce(&mut Reply, T) + 'static,
    ) -> Result {
        if !self.server.can_defer() {
            return Err(HostError::CannotBlock.into());
        }
        // SAFETY: the context is that of a command which may block, and has not replied.
        let client = unsafe {
            let client = api!(RedisModule_BlockClient(
                self.server.context,
                Some(answer),
                Some(interrupt),
                Some(free),
                0
            ));
            api!(RedisModule_SetDisconnectCallback(client, Some(abandon)));
            client
        };
        let wait = Rc::new(Wait { client: Cell::new(Some(client)), if_client_leaves });
        let mut ending = Ending { wait: wait.clone(), outcome: None };
        let task = Task::spawn(async move {
            ending.outcome = Some(
                job.await.map(|result| Box::new(|reply: &mut Reply| write(reply, result)) as _),
            );
            drop(ending);
        });
        WAITING.with_borrow_mut(|waiting| waiting.insert(client, (task, wait)));
        Ok(())
    }
}

unsafe extern "C" fn answer(
    context: *mut RedisModuleCtx,
    _argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: the client waits for one reply, and the private data is the box from `unblock`.
    let (mut reply, outcome) = unsafe {
        (
            Reply::new(context),
            (*api!(RedisModule_GetBlockedClientPrivateData(context)).cast::<Outcome>()).take(),
        )
    };
    let written = outcome.and_then(|outcome| guard(|| outcome.map(|write| write(&mut reply))));
    reply.conclude(written);
    OK
}

/// `CLIENT UNBLOCK` ends the wait, and the job with it.
unsafe extern "C" fn interrupt(
    context: *mut RedisModuleCtx,
    _argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: the context is that of a blocked client, which waits for one reply.
    let (mut reply, client) =
        unsafe { (Reply::new(context), api!(RedisModule_GetBlockedClientHandle(context))) };
    guard(|| {
        reply.error(&Error::from(HostError::Interrupted));
        if let Some((task, _)) = WAITING.with_borrow_mut(|waiting| waiting.remove(&client)) {
            task.cancel();
        }
    });
    OK
}

/// The client has left, or the server has ended its wait with an error, as when the cluster is down.
unsafe extern "C" fn abandon(context: *mut RedisModuleCtx, client: *mut RedisModuleBlockedClient) {
    // SAFETY: the context is that of the client.
    let id = unsafe { api!(RedisModule_GetClientId(context)) };
    guard(|| {
        let Some((task, wait)) = WAITING.with_borrow_mut(|waiting| waiting.remove(&client)) else {
            return;
        };
        match wait.if_client_leaves {
            IfClientLeaves::Cancel => task.cancel(),
            IfClientLeaves::Finish { bytes } => {
                ABANDONED_BYTES.set(ABANDONED_BYTES.get() + bytes);
                wait.unblock(None);
                // A client that is still there has been told that its write failed.
                timer::after(Duration::ZERO, move |_| {
                    // SAFETY: with no place for the answer, the call only looks the id up.
                    if unsafe { api!(RedisModule_GetClientInfoById(null_mut(), id)) } == OK {
                        task.cancel();
                    }
                });
            }
        }
    });
}

unsafe extern "C" fn free(_context: *mut RedisModuleCtx, outcome: *mut c_void) {
    // SAFETY: the server gives back the box from `unblock`, once.
    guard(|| drop(unsafe { Box::from_raw(outcome.cast::<Outcome>()) }));
}
