//! The cluster bus, and word of keys that come from other nodes.

use super::panic::guard;
use super::{Arg, OK, Server, is_valkey, server};
use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent, RedisModuleString};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::FromRawFd;
use std::slice;
use std::sync::OnceLock;

/// Forty hexadecimal digits.
pub type NodeId = [u8; 40];

const MESSAGE_TYPE: u8 = 1;

impl Server<'_> {
    #[inline]
    pub fn is_clustered(&self) -> bool {
        static IS_CLUSTERED: OnceLock<bool> = OnceLock::new();
        *IS_CLUSTERED.get_or_init(|| self.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER))
    }
}

/// This node's id; outside a cluster, all zeros.
pub fn my_id() -> NodeId {
    // SAFETY: the pointer is null, or to an id.
    unsafe { api!(RedisModule_GetMyClusterID()).cast::<NodeId>().as_ref() }
        .copied()
        .unwrap_or([b'0'; 40])
}

pub fn random_number() -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the server fills that many bytes.
    unsafe { api!(RedisModule_GetRandomBytes(bytes.as_mut_ptr(), bytes.len())) };
    u64::from_le_bytes(bytes)
}

/// Queues a message for another node. It may never arrive, and nothing will say so.
pub fn send(to: &NodeId, message: &[u8]) {
    let mut id = [0; 41];
    id[..40].copy_from_slice(to);
    // SAFETY: the id ends in a NUL, and the server copies the message.
    unsafe {
        api!(RedisModule_SendClusterMessage(
            server::detached(),
            id.as_ptr().cast(),
            MESSAGE_TYPE,
            message.as_ptr().cast(),
            message.len() as u32
        ))
    };
}

/// Sets `TCP_NODELAY` if the descriptor is a connection to `bus_address`. Returns whether it is.
pub fn send_promptly_if_link(descriptor: c_int, bus_address: SocketAddr) -> bool {
    // SAFETY: the descriptor is never closed here, and both calls fail on anything but a socket.
    let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(descriptor) });
    socket.peer_addr().is_ok_and(|peer| peer == bus_address) && socket.set_nodelay(true).is_ok()
}

static RECEIVER: OnceLock<fn(NodeId, &[u8])> = OnceLock::new();

/// `receiver` may be called in the middle of a script or a load, and so must not touch keys.
pub fn listen(receiver: fn(NodeId, &[u8])) {
    RECEIVER.get_or_init(|| receiver);
    // SAFETY: the detached context is never freed.
    unsafe {
        api!(RedisModule_RegisterClusterMessageReceiver(
            server::detached(),
            MESSAGE_TYPE,
            Some(receive)
        ))
    };
}

unsafe extern "C" fn receive(
    _context: *mut RedisModuleCtx,
    sender: *const c_char,
    _type: u8,
    message: *const u8,
    len: u32,
) {
    // SAFETY: the sender's id has 40 bytes, and the message lasts for the callback.
    let (sender, message) =
        unsafe { (*sender.cast::<NodeId>(), slice::from_raw_parts(message, len as usize)) };
    guard(|| RECEIVER.get().map(|receiver| receiver(sender, message)));
}

static ON_ARRIVAL: OnceLock<fn(Option<&[u8]>)> = OnceLock::new();

/// From now on, `watcher` is given the name of each key that `MIGRATE` may have brought, and
/// `None` whenever any number of keys may have come by other ways.
pub fn watch_arrivals(watcher: fn(Option<&[u8]>)) {
    if ON_ARRIVAL.set(watcher).is_err() {
        return;
    }
    let slot_migration =
        if is_valkey() { 19 } else { raw::REDISMODULE_EVENT_CLUSTER_SLOT_MIGRATION };
    // SAFETY: the detached context is never freed. A server refuses an event that it lacks.
    unsafe {
        api!(RedisModule_SubscribeToKeyspaceEvents(
            server::detached(),
            raw::REDISMODULE_NOTIFY_GENERIC,
            Some(on_key_event)
        ));
        for id in [raw::REDISMODULE_EVENT_LOADING, slot_migration] {
            api!(RedisModule_SubscribeToServerEvent(
                server::detached(),
                RedisModuleEvent { id, dataver: 1 },
                Some(on_bulk_event)
            ));
        }
    }
}

unsafe extern "C" fn on_key_event(
    _context: *mut RedisModuleCtx,
    _class: c_int,
    event: *const c_char,
    key: *mut RedisModuleString,
) -> c_int {
    // SAFETY: the event's name and the key last for the callback.
    let (event, key) = unsafe { (CStr::from_ptr(event), Arg::from_raw(key)) };
    if event == c"restore" {
        guard(|| ON_ARRIVAL.get().map(|watcher| watcher(Some(key.bytes()))));
    }
    OK
}

unsafe extern "C" fn on_bulk_event(
    _context: *mut RedisModuleCtx,
    _event: RedisModuleEvent,
    _subevent: u64,
    _data: *mut c_void,
) {
    guard(|| ON_ARRIVAL.get().map(|watcher| watcher(None)));
}
