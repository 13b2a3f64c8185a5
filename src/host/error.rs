//! Why a command was refused, as the client reads it.

use base::memory::OutOfMemory;
use base::stored::DecodeError;
use std::ffi::CStr;
use std::fmt::{self, Display};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Two words, so that results travel in registers.
#[allow(clippy::box_collection)]
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The server words this one itself.
    #[error("ERR wrong number of arguments")]
    Arity,
    #[error("WRONGTYPE Operation against a key holding the wrong kind of value")]
    WrongType,
    #[error("{0}")]
    Refused(Box<String>),
}

impl Error {
    /// Passes on an error that was worded elsewhere.
    pub fn from_text(text: &[u8]) -> Self {
        Self::Refused(
            String::from_utf8_lossy(&text[..text.len().min(1024)])
                .replace(char::is_control, " ")
                .into(),
        )
    }

    /// Says which key a wrong type, or a bad value, was found in.
    pub fn in_key(self, name: &[u8]) -> Self {
        Self::Refused(format!("{self} (key '{}')", Printable::new(name)).into())
    }
}

/// An error whose `Display` is its wire text, error code included.
pub trait Refusal: Display {}

impl<R: Refusal> From<R> for Error {
    #[cold]
    fn from(refusal: R) -> Self {
        Self::Refused(refusal.to_string().into())
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum HostError {
    #[error("NOPERM No permissions to access the '{0}' key")]
    NoPermission(Printable),
    #[error("TRYAGAIN this node cannot write now: it is paused, loading or no longer a primary")]
    CannotWrite,
    #[error(
        "ERR this command waits for its answer, which it cannot do in a transaction or a script"
    )]
    CannotBlock,
    #[error("UNBLOCKED client unblocked via CLIENT UNBLOCK")]
    Interrupted,
    #[error("ERR this command needs the server's {0:?} command, which has been renamed")]
    MissingCommand(&'static CStr),
    #[error("ERR the caller's ACL rules cannot be checked: the server refused '{0}'")]
    UnknownRule(Printable),
    #[error("ERR a command takes at most {0} keys")]
    TooManyKeys(usize),
    #[error("ERR key '{0}' is named twice")]
    RepeatedKey(Printable),
    #[error("ERR syntax error near '{0}'")]
    Syntax(Printable),
    #[error("ERR {name} must be an integer from {min} to {max}")]
    Range { name: &'static str, min: i64, max: i64 },
    #[error("ERR unknown type '{0}'")]
    UnknownType(Printable),
    #[error("ERR values of type {0:?} are left to another module on this server")]
    TypeUnavailable(&'static CStr),
    #[error("ERR internal error in sluicebox; see the server log")]
    Panic,
}

impl Refusal for HostError {}
impl Refusal for OutOfMemory {}
impl Refusal for DecodeError {}

/// A user's bytes made safe to quote in an error or a log line: short, and on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Printable(Box<str>);

impl Printable {
    const MAX_BYTES: usize = 128;

    #[cold]
    pub fn new(bytes: &[u8]) -> Self {
        let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(Self::MAX_BYTES)]);
        let ellipsis = if bytes.len() > Self::MAX_BYTES { "..." } else { "" };
        Self(format!("{}{ellipsis}", shown.escape_debug()).into())
    }
}

impl Display for Printable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}
