//! Opening keys. Any number can be read at once, or distinct ones written: the borrow checker thus
//! rules out aliasing when a command names one key twice.

use super::error::HostError;
use super::{Arg, OK, Printable, Result};
use super::{Key, KeyMut};
use base::batch::Short;
use redis_module::raw::{self, RedisModuleCtx};
use std::marker::PhantomData;
use std::slice;

/// A list with an entry for each of a command's keys.
pub type PerKey<T> = Short<T, 4>;

/// The client's selected database.
pub struct Db<'a> {
    context: *mut RedisModuleCtx,
    /// Added to the mode of every key that is opened.
    extra_mode: u32,
    lifetime: PhantomData<&'a ()>,
}

impl Db<'_> {
    /// # Safety
    /// `context` must outlive the result, and no other `Db` may have keys open meanwhile.
    pub(super) unsafe fn new(context: *mut RedisModuleCtx) -> Self {
        Self { context, extra_mode: 0, lifetime: PhantomData }
    }

    /// Returns false if there is no such database.
    pub fn select(&mut self, database: i32) -> bool {
        // SAFETY: the context is alive.
        unsafe { api!(RedisModule_SelectDb(self.context, database)) == OK }
    }

    pub fn selected(&self) -> i32 {
        // SAFETY: the context is alive.
        unsafe { api!(RedisModule_GetSelectedDb(self.context)) }
    }

    /// From now on, opening a key does not count as using it.
    pub fn leave_idle_times(&mut self) {
        self.extra_mode = raw::REDISMODULE_OPEN_KEY_NOTOUCH | raw::REDISMODULE_OPEN_KEY_NOSTATS;
    }

    #[inline]
    pub fn read(&self, name: Arg) -> Key<'_> {
        self.open(name, raw::REDISMODULE_READ)
    }

    /// Opens a key that may be changed. Nobody notices unless [`KeyMut::commit`] follows.
    #[inline]
    pub fn write<'k>(&'k mut self, name: Arg<'k>) -> KeyMut<'k> {
        self.open_for_writing(name)
    }

    /// Opens several keys that may be changed; end with [`KeyMut::commit_all`].
    pub fn write_all<'k, 'n: 'k>(&'k mut self, names: &DistinctKeys<'n>) -> PerKey<KeyMut<'k>> {
        names.iter().map(|&name| self.open_for_writing(name)).collect()
    }

    #[inline]
    fn open_for_writing<'k>(&'k self, name: Arg<'k>) -> KeyMut<'k> {
        let key = self.open(name, raw::REDISMODULE_READ | raw::REDISMODULE_WRITE);
        KeyMut { key, name, context: self.context, lent: None }
    }

    #[inline]
    fn open(&self, name: Arg, mode: u32) -> Key<'_> {
        // SAFETY: the context outlives `self`, which the key borrows.
        unsafe { Key::open(self.context, name, mode | self.extra_mode) }
    }
}

/// Key names of which no two are equal.
pub struct DistinctKeys<'a>(PerKey<Arg<'a>>);

impl<'a> DistinctKeys<'a> {
    pub fn new(names: impl Iterator<Item = Arg<'a>>) -> Result<Self> {
        let names: PerKey<_> = names.collect();
        let mut sorted: PerKey<_> = names.iter().map(|name| name.bytes()).collect();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(HostError::RepeatedKey(Printable::new(pair[0])).into());
        }
        Ok(Self(names))
    }

    pub fn iter(&self) -> slice::Iter<'_, Arg<'a>> {
        self.0.iter()
    }
}
