//! Active defragmentation of a stored value.

use super::Native;
use super::panic::guard;
use base::memory::Defragmenter;
use redis_module::raw::{RedisModuleDefragCtx, RedisModuleString};
use std::ffi::{c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::ptr;

pub(super) unsafe extern "C" fn defrag<T: Native>(
    context: *mut RedisModuleDefragCtx,
    _key: *mut RedisModuleString,
    place: *mut *mut c_void,
) -> c_int {
    let mut defrag = Defrag(context);
    // SAFETY: `place` holds a box from `adopt`, which nothing else uses during the callback.
    let value = unsafe {
        *place = defrag.moved(*place);
        &mut *(*place).cast::<T>()
    };
    guard(|| value.defragment(&mut defrag));
    0
}

struct Defrag(*mut RedisModuleDefragCtx);

impl Defrag {
    /// # Safety
    /// `block` must be the start of a block from the server's allocator. Only the result is
    /// valid afterwards.
    unsafe fn moved<T>(&mut self, block: *mut T) -> *mut T {
        // SAFETY: the context is alive, and the caller vouches for the block.
        let moved = unsafe { api!(RedisModule_DefragAlloc(self.0, block.cast())) };
        if moved.is_null() { block } else { moved.cast() }
    }
}

impl Defragmenter for Defrag {
    fn relocate<T>(&mut self, vector: &mut Vec<T>) {
        if vector.capacity() * size_of::<T>() == 0 || align_of::<T>() > 8 {
            return;
        }
        let mut old = ManuallyDrop::new(mem::take(vector));
        // SAFETY: with this alignment the buffer is a whole block, which moves with its content.
        *vector =
            unsafe { Vec::from_raw_parts(self.moved(old.as_mut_ptr()), old.len(), old.capacity()) };
    }

    fn relocate_box<'a, T>(&mut self, boxed: &'a mut Box<T>) -> &'a mut T {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= 8) };
        // SAFETY: such a box is a whole block. Nothing between the read and the write can panic.
        unsafe {
            let moved = self.moved(Box::into_raw(ptr::read(boxed)));
            ptr::write(boxed, Box::from_raw(moved));
        }
        boxed
    }
}
