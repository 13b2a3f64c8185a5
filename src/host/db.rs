//! Opening keys. Several can be open at once only under distinct names, and the borrow checker
//! holds every caller to that. Opening a key again could free the value that is already lent out:
//! outside a command the clock runs on, so it may have expired meanwhile.
//!
//! ```compile_fail,E0499
//! fn twice(db: &mut sluicebox_host::Db, name: sluicebox_host::Arg) {
//!     let (first, second) = (db.read(name), db.read(name));
//!     drop((first, second));
//! }
//! ```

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
    pub(super) context: *mut RedisModuleCtx,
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
    pub fn read(&mut self, name: Arg) -> Key<'_> {
        self.open(name, raw::REDISMODULE_READ)
    }

    /// Opens the keys one by one, as they are asked for.
    #[inline]
    pub fn read_each<'k>(&'k mut self, names: &'k DistinctKeys) -> impl Iterator<Item = Key<'k>> {
        let db = &*self;
        names.iter().map(|&name| db.open(name, raw::REDISMODULE_READ))
    }

    /// Opens the key at `written` for changing, if there is one, and the others for reading.
    #[inline]
    pub fn open_all<'k, 'n: 'k>(
        &'k mut self,
        names: &DistinctKeys<'n>,
        written: Option<usize>,
    ) -> (Option<KeyMut<'k>>, PerKey<Option<Key<'k>>>) {
        let db = &*self;
        let read = names.iter().enumerate().map(|(index, &name)| {
            (Some(index) != written).then(|| db.open(name, raw::REDISMODULE_READ))
        });
        (written.map(|index| db.open_for_writing(names.0[index])), read.collect())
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

    /// The different names among `mentions`, and for each mention the index of its name.
    #[inline]
    pub fn among(mentions: impl Iterator<Item = Arg<'a>>) -> (Self, Short<usize>) {
        let mut sorted: Short<_, 8> =
            mentions.enumerate().map(|(position, name)| (name.bytes(), name, position)).collect();
        sorted.sort_unstable_by_key(|&(bytes, ..)| bytes);
        let (mut names, mut indexes) = (PerKey::new(), Short::from_elem(0, sorted.len()));
        for same in sorted.chunk_by(|left, right| left.0 == right.0) {
            for &(.., position) in same {
                indexes[position] = names.len();
            }
            names.push(same[0].1);
        }
        (Self(names), indexes)
    }

    pub fn iter(&self) -> slice::Iter<'_, Arg<'a>> {
        self.0.iter()
    }
}
