//! Runs the server's own commands. One may delete any key, so none can run while a key is open:
//!
//! ```compile_fail,E0499
//! fn delete_under(db: &mut sluicebox_host::Db, name: sluicebox_host::Arg) {
//!     let key = db.read(name);
//!     db.query(c"DEL", &[name.bytes()]);
//!     key.string();
//! }
//! ```
//!
//! Nor can an answer outlive the callback that it was given to:
//!
//! ```compile_fail
//! let answer = sluicebox_host::task::with_server(|background| background.db.query(c"PING", &[]));
//! ```

use super::error::HostError;
use super::string::OwnedString;
use super::{Db, Error, Result};
use base::batch::Short;
use redis_module::raw::RedisModuleCallReply;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::slice;

/// A command's reply.
pub struct Answer<'a>(*mut RedisModuleCallReply, PhantomData<&'a ()>);

impl<'a> Db<'a> {
    /// Runs a command with no ACL check. `None` if the server would not: the command has been
    /// renamed, or a cluster would send its keys elsewhere.
    pub fn query(&mut self, command: &CStr, args: &[&[u8]]) -> Option<Answer<'a>> {
        let args: Short<_> = args.iter().map(|arg| OwnedString::new(arg)).collect();
        // SAFETY: the context is alive, and the arguments match the format.
        let reply = unsafe {
            api!(RedisModule_Call(
                self.context,
                command.as_ptr(),
                c"v".as_ptr(),
                args.as_ptr(),
                args.len()
            ))
        };
        (!reply.is_null()).then(|| Answer(reply, PhantomData))
    }

    /// Runs a command that names no key. An error that it gives is passed on.
    pub fn require_query(&mut self, command: &'static CStr, args: &[&[u8]]) -> Result<Answer<'a>> {
        let answer = self.query(command, args).ok_or(HostError::MissingCommand(command))?;
        if let Some(Token::Error(text)) = answer.tokens().next() {
            return Err(Error::from_text(text));
        }
        Ok(answer)
    }

    /// The value of one of the server's settings; empty if there is none.
    pub fn config(&mut self, name: &str) -> Vec<u8> {
        let answer = self.query(c"CONFIG", &[b"GET", name.as_bytes()]);
        answer.and_then(|answer| answer.strings().nth(1).map(<[u8]>::to_vec)).unwrap_or_default()
    }

    /// False if the calling client has set `CLIENT NO-TOUCH`, which the API does not tell.
    pub fn caller_touches_keys(&mut self) -> bool {
        // Both came with Redis 7.2.
        if offered!(RedisModule_AddPostNotificationJob).is_none() {
            return true;
        }
        // SAFETY: the context is alive.
        let id = unsafe { api!(RedisModule_GetClientId(self.context)) };
        let flags =
            self.client_fields(&[b"ID", itoa::Buffer::new().format(id).as_bytes()], "flags=");
        !flags.iter().flatten().any(|&flag| flag == b'T')
    }

    /// The bytes that wait to be sent to the replica that is furthest behind.
    pub fn longest_replica_buffer(&mut self) -> usize {
        let buffers = self.client_fields(&[b"TYPE", b"replica"], "omem=");
        buffers.iter().filter_map(|bytes| btoi::btou(bytes).ok()).max().unwrap_or(0)
    }

    /// One field of each client that `CLIENT LIST` gives; none if the command has been renamed.
    fn client_fields(&mut self, filter: &[&[u8]; 2], prefix: &str) -> Vec<Vec<u8>> {
        let answer = self.query(c"CLIENT", &[b"LIST", filter[0], filter[1]]);
        let lines = answer.as_ref().and_then(|answer| answer.strings().next()).unwrap_or_default();
        let fields = lines.split(u8::is_ascii_whitespace);
        fields.filter_map(|field| Some(field.strip_prefix(prefix.as_bytes())?.to_vec())).collect()
    }
}

enum Token<'a> {
    String(&'a [u8]),
    Error(&'a [u8]),
    Integer(i64),
    Other,
}

impl Answer<'_> {
    /// The length of an array within the reply, which must have it.
    pub fn len_at(&self, index: usize) -> usize {
        // SAFETY: the element lives as long as the reply.
        unsafe { api!(RedisModule_CallReplyLength(self.element(index))) }
    }

    pub(super) fn element(&self, index: usize) -> *mut RedisModuleCallReply {
        // SAFETY: the reply is alive.
        let element = unsafe { api!(RedisModule_CallReplyArrayElement(self.0, index)) };
        assert!(!element.is_null());
        element
    }

    /// Every string in the reply, however it is nested.
    pub fn strings(&self) -> impl Iterator<Item = &[u8]> {
        self.tokens()
            .filter_map(|token| if let Token::String(bytes) = token { Some(bytes) } else { None })
    }

    pub fn integer(&self) -> Option<i64> {
        if let Token::Integer(integer) = self.tokens().next()? { Some(integer) } else { None }
    }

    /// Reads the RESP2 in place; the API's own accessors would allocate for each element.
    fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        let mut len = 0;
        // SAFETY: the bytes live as long as the reply.
        let mut rest: &[u8] = unsafe {
            slice::from_raw_parts(api!(RedisModule_CallReplyProto(self.0, &mut len)).cast(), len)
        };
        std::iter::from_fn(move || {
            let line = rest.split_off(..rest.iter().position(|&byte| byte == b'\n')? + 1)?;
            let (&kind, text) = line.strip_suffix(b"\r\n")?.split_first()?;
            Some(match (kind, btoi::btoi::<i64>(text)) {
                (b'$', Ok(len @ 0..)) => {
                    Token::String(&rest.split_off(..len as usize + 2)?[..len as usize])
                }
                (b':', Ok(integer)) => Token::Integer(integer),
                (b'+', _) => Token::String(text),
                (b'-', _) => Token::Error(text),
                _ => Token::Other,
            })
        })
    }
}

impl Drop for Answer<'_> {
    fn drop(&mut self) {
        // SAFETY: the reply is not used again.
        unsafe { api!(RedisModule_FreeCallReply(self.0)) };
    }
}
