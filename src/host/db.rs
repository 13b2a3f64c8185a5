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
use foldhash::{HashMap, HashMapExt};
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

    /// Opens the key at `written` for changing, if there is one. The others are opened for reading,
    /// and listed in `read`, where that one is `None`.
    #[inline]
    pub fn open_all<'k, 'n: 'k>(
        &'k mut self,
        names: &DistinctKeys<'n>,
        written: Option<usize>,
        read: &mut PerKey<Option<Key<'k>>>,
    ) -> Option<KeyMut<'k>> {
        let db = &*self;
        read.reserve(names.0.len());
        for (index, &name) in names.iter().enumerate() {
            read.push((Some(index) != written).then(|| db.open(name, raw::REDISMODULE_READ)));
        }
        written.map(|index| db.open_for_writing(names.0[index]))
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

    /// The different names among `mentions`. For each mention, `indexes` gets that of its name.
    #[inline]
    pub fn among(mentions: impl Iterator<Item = Arg<'a>>, indexes: &mut Short<usize>) -> Self {
        /// So many names are quicker to search than to hash.
        const SEARCHED: usize = 4;

        let count = mentions.size_hint().0;
        let mut table = (count > SEARCHED).then(|| HashMap::with_capacity(count));
        let mut names = PerKey::<Arg>::with_capacity(count);
        let mut searched = Short::<&[u8], SEARCHED>::new();
        indexes.reserve(count);
        for name in mentions {
            let (bytes, next) = (name.bytes(), names.len());
            let index = match &mut table {
                Some(table) => *table.entry(bytes).or_insert(next),
                None => searched.iter().position(|&known| known == bytes).unwrap_or_else(|| {
                    searched.push(bytes);
                    next
                }),
            };
            if index == next {
                names.push(name);
            }
            indexes.push(index);
        }
        Self(names)
    }

    pub fn iter(&self) -> slice::Iter<'_, Arg<'a>> {
        self.0.iter()
    }
}
