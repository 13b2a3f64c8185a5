//! The least that a module command can cost. `FLOOR.A` to `FLOOR.D` each stand in for a real
//! command: they take any arguments, do nothing with them, and give a reply that they were taught.
//!
//! `FLOOR.TEACH letter role token...` teaches one. A `reader` opens argument 1 as a key. A `writer`
//! also creates it if need be, propagates, signals and emits an event. A `keyless` one only replies.

#![allow(unsafe_code)]

use redis_module::raw::{self, RedisModuleCtx, RedisModuleIO, RedisModuleString, RedisModuleType};
use std::ffi::{CString, c_int, c_void};
use std::ptr::{dangling_mut, null_mut};

macro_rules! api {
    ($function:ident($($argument:expr),*)) => {
        (raw::$function.unwrap_unchecked())($($argument),*)
    };
}

enum Role {
    Keyless,
    Reader,
    Writer,
}

/// Taught as RESP's first byte, followed by the value.
enum Token {
    Array(i64),
    Integer(i64),
    Bulk(Vec<u8>),
    Simple(CString),
    Null,
}

static mut LESSONS: [(Role, Vec<Token>); 4] = [const { (Role::Keyless, Vec::new()) }; 4];
static mut EMPTY_TYPE: *mut RedisModuleType = null_mut();

unsafe extern "C" fn stand_in<const LESSON: usize>(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    // SAFETY: these are the server's arguments, on its one thread, and have a key if the role does.
    unsafe {
        let (role, reply) = &LESSONS[LESSON];
        match role {
            Role::Keyless => {}
            Role::Reader => {
                let key = api!(RedisModule_OpenKey(
                    context,
                    *argv.add(1),
                    raw::REDISMODULE_READ as c_int
                ));
                api!(RedisModule_CloseKey(key));
            }
            Role::Writer => write(context, *argv.add(1)),
        }
        for token in reply {
            match token {
                Token::Array(len) => api!(RedisModule_ReplyWithArray(context, *len)),
                Token::Integer(value) => api!(RedisModule_ReplyWithLongLong(context, *value)),
                Token::Bulk(bytes) => api!(RedisModule_ReplyWithStringBuffer(
                    context,
                    bytes.as_ptr().cast(),
                    bytes.len()
                )),
                Token::Simple(text) => {
                    api!(RedisModule_ReplyWithSimpleString(context, text.as_ptr()))
                }
                Token::Null => api!(RedisModule_ReplyWithNull(context)),
            };
        }
    }
    0
}

/// # Safety
/// The context and the name must be those of the running command.
unsafe fn write(context: *mut RedisModuleCtx, name: *mut RedisModuleString) {
    // SAFETY: the caller vouches for both, and the empty type never looks at its value.
    unsafe {
        let key = api!(RedisModule_OpenKey(context, name, raw::REDISMODULE_WRITE as c_int));
        if api!(RedisModule_KeyType(key)) as isize == raw::REDISMODULE_KEYTYPE_EMPTY {
            api!(RedisModule_ModuleTypeSetValue(key, EMPTY_TYPE, dangling_mut()));
        }
        api!(RedisModule_CloseKey(key));
        api!(RedisModule_ReplicateVerbatim(context));
        api!(RedisModule_SignalModifiedKey(context, name));
        api!(RedisModule_NotifyKeyspaceEvent(
            context,
            raw::REDISMODULE_NOTIFY_MODULE,
            c"write".as_ptr(),
            name
        ));
    }
}

unsafe extern "C" fn teach(
    context: *mut RedisModuleCtx,
    argv: *mut *mut RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: these are the server's arguments.
    let word = |position: usize| unsafe {
        let mut len = 0;
        let start = api!(RedisModule_StringPtrLen(*argv.add(position), &mut len));
        std::slice::from_raw_parts(start.cast::<u8>(), len)
    };
    let number = |digits| str::from_utf8(digits).unwrap().parse().unwrap();
    let token = |position| match word(position) {
        [b'*', len @ ..] => Token::Array(number(len)),
        [b':', value @ ..] => Token::Integer(number(value)),
        [b'$', bytes @ ..] => Token::Bulk(bytes.into()),
        [b'+', text @ ..] => Token::Simple(CString::new(text).unwrap()),
        _ => Token::Null,
    };
    let role = match word(2) {
        b"reader" => Role::Reader,
        b"writer" => Role::Writer,
        _ => Role::Keyless,
    };
    // SAFETY: commands run on one thread, and the context is alive.
    unsafe {
        LESSONS[usize::from(word(1)[0] - b'A')] = (role, (3..argc as usize).map(token).collect());
        api!(RedisModule_ReplyWithSimpleString(context, c"OK".as_ptr()))
    }
}

unsafe extern "C" fn load(_io: *mut RedisModuleIO, _version: c_int) -> *mut c_void {
    dangling_mut()
}

unsafe extern "C" fn save(_io: *mut RedisModuleIO, _value: *mut c_void) {}

unsafe extern "C" fn rewrite(
    io: *mut RedisModuleIO,
    key: *mut RedisModuleString,
    _value: *mut c_void,
) {
    // SAFETY: these are the server's arguments, and the key matches the format.
    unsafe { api!(RedisModule_EmitAOF(io, c"FLOOR.A".as_ptr(), c"s".as_ptr(), key)) };
}

unsafe extern "C" fn free(_value: *mut c_void) {}

#[unsafe(export_name = "RedisModule_OnLoad")]
unsafe extern "C" fn on_load(
    context: *mut RedisModuleCtx,
    _argv: *mut *mut RedisModuleString,
    _argc: c_int,
) -> c_int {
    let commands: [(_, raw::RedisModuleCmdFunc); 5] = [
        (c"floor.a", Some(stand_in::<0>)),
        (c"floor.b", Some(stand_in::<1>)),
        (c"floor.c", Some(stand_in::<2>)),
        (c"floor.d", Some(stand_in::<3>)),
        (c"floor.teach", Some(teach)),
    ];
    // SAFETY: this is the server's context, the module is loading, and methods may be null.
    unsafe {
        raw::Export_RedisModule_Init(context, c"floor".as_ptr(), 1, 1);
        let options = raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
            | raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS;
        api!(RedisModule_SetModuleOptions(context, options as c_int));
        let mut methods = raw::RedisModuleTypeMethods {
            version: 1,
            rdb_load: Some(load),
            rdb_save: Some(save),
            aof_rewrite: Some(rewrite),
            free: Some(free),
            ..std::mem::zeroed()
        };
        EMPTY_TYPE =
            api!(RedisModule_CreateDataType(context, c"floor-nil".as_ptr(), 0, &mut methods));
        for (name, handler) in commands {
            api!(RedisModule_CreateCommand(
                context,
                name.as_ptr(),
                handler,
                c"write".as_ptr(),
                1,
                1,
                1
            ));
        }
    }
    0
}
