//! The least that a module command can cost: `FLOOR.ONE key [arg ...]` opens the key and replies
//! 0, and `FLOOR.EACH key arg...` replies 0 for each argument. `FLOOR.WRITE` is `FLOOR.ONE` for a
//! command that changes its key, and so must propagate, signal and emit an event.

#![allow(unsafe_code)]

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};
use std::ffi::c_int;

unsafe extern "C" fn floor<const EACH: bool>(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: these are the server's arguments, and the benchmark always sends a key.
    unsafe {
        let key = raw::RedisModule_OpenKey.unwrap()(
            context,
            *argv.add(1),
            raw::REDISMODULE_READ as c_int,
        );
        raw::RedisModule_CloseKey.unwrap()(key);
        if EACH {
            raw::RedisModule_ReplyWithArray.unwrap()(context, (argc - 2).into());
        }
        for _ in 0..if EACH { argc - 2 } else { 1 } {
            raw::RedisModule_ReplyWithLongLong.unwrap()(context, 0);
        }
    }
    0
}

unsafe extern "C" fn write_floor(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: these are the server's arguments, and the benchmark always sends a key.
    unsafe {
        let key = raw::RedisModule_OpenKey.unwrap()(
            context,
            *argv.add(1),
            raw::REDISMODULE_WRITE as c_int,
        );
        raw::RedisModule_CloseKey.unwrap()(key);
        raw::RedisModule_ReplicateVerbatim.unwrap()(context);
        raw::RedisModule_SignalModifiedKey.unwrap()(context, *argv.add(1));
        raw::RedisModule_NotifyKeyspaceEvent.unwrap()(
            context,
            raw::REDISMODULE_NOTIFY_MODULE,
            c"write".as_ptr(),
            *argv.add(1),
        );
        raw::RedisModule_ReplyWithLongLong.unwrap()(context, 0)
    }
}

#[unsafe(export_name = "RedisModule_OnLoad")]
unsafe extern "C" fn on_load(
    context: *mut RedisModuleCtx,
    _argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: this is the server's context, and the module is loading.
    unsafe {
        raw::Export_RedisModule_Init(context, c"floor".as_ptr(), 1, 1);
        raw::RedisModule_SetModuleOptions.unwrap()(
            context,
            raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED as c_int,
        );
        let create = raw::RedisModule_CreateCommand.unwrap();
        create(
            context,
            c"floor.one".as_ptr(),
            Some(floor::<false>),
            c"readonly fast".as_ptr(),
            1,
            1,
            1,
        ) | create(
            context,
            c"floor.write".as_ptr(),
            Some(write_floor),
            c"write deny-oom".as_ptr(),
            1,
            1,
            1,
        ) | create(
            context,
            c"floor.each".as_ptr(),
            Some(floor::<true>),
            c"readonly fast".as_ptr(),
            1,
            1,
            1,
        )
    }
}
