//! Blocks a client until a task has its answer.

use super::error::HostError;
use super::panic::guard;
use super::task::Task;
use super::{Call, Error, OK, Reply, Result, Server};
use redis_module::raw::{self, RedisModuleBlockedClient, RedisModuleCtx, RedisModuleString};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};

type Outcome = Option<Result<Box<dyn FnOnce(&mut Reply)>>>;

thread_local! {
    static WAITING: RefCell<BTreeMap<*mut RedisModuleBlockedClient, Task>> = RefCell::default();
}

/// Unblocks its client when dropped, as the server demands even if the client has left.
struct Blocked {
    client: *mut RedisModuleBlockedClient,
    /// Stays `None` if the task panics or is cancelled.
    outcome: Outcome,
}

impl Drop for Blocked {
    fn drop(&mut self) {
        WAITING.with_borrow_mut(|waiting| waiting.remove(&self.client));
        let outcome = Box::into_raw(Box::new(self.outcome.take()));
        // SAFETY: the handle is used for the last time, and `free` takes the box back.
        unsafe { api!(RedisModule_UnblockClient(self.client, outcome.cast())) };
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
    /// Runs `job` as a task, and then `write` with its result. The job is dropped if the client
    /// leaves first.
    pub fn defer<T: 'static>(
        &mut self,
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
        let blocked = Blocked { client, outcome: None };
        let task = Task::spawn(async move {
            let mut blocked = blocked;
            blocked.outcome = Some(
                job.await.map(|result| Box::new(|reply: &mut Reply| write(reply, result)) as _),
            );
            drop(blocked);
        });
        WAITING.with_borrow_mut(|waiting| waiting.insert(client, task));
        Ok(())
    }
}

unsafe extern "C" fn answer(
    context: *mut RedisModuleCtx,
    _argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: the client waits for one reply, and the private data is the box from `Blocked`.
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

/// `CLIENT UNBLOCK` ends the wait.
unsafe extern "C" fn interrupt(
    context: *mut RedisModuleCtx,
    _argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: the context is that of a blocked client, which waits for one reply.
    unsafe {
        guard(|| Reply::new(context).error(&Error::from(HostError::Interrupted)));
        abandon(context, api!(RedisModule_GetBlockedClientHandle(context)));
    }
    OK
}

unsafe extern "C" fn abandon(_context: *mut RedisModuleCtx, client: *mut RedisModuleBlockedClient) {
    guard(|| WAITING.with_borrow_mut(|waiting| waiting.remove(&client)).map(Task::cancel));
}

unsafe extern "C" fn free(_context: *mut RedisModuleCtx, outcome: *mut c_void) {
    // SAFETY: the server gives back the box from `Blocked`, once.
    guard(|| drop(unsafe { Box::from_raw(outcome.cast::<Outcome>()) }));
}
