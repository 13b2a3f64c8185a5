//! Open keys. Any number can be read at once, or distinct ones written: the borrow checker thus
//! rules out aliasing when a command names one key twice.

use super::error::HostError;
use super::native::{self, Native, Type};
use super::string::OwnedString;
use super::{Arg, Error, OK, Printable, Result, clock};
use crate::structures::batch::Short;
use redis_module::raw::{self, RedisModuleCtx, RedisModuleKey, RedisModuleType};
use std::ffi::{CStr, c_int, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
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
        // SAFETY: the context and the name are alive. The calls on the handle accept the null
        // that a missing key gives, and a string's bytes stay put while keys are only read.
        unsafe {
            let handle =
                api!(RedisModule_OpenKey(self.context, name.0, (mode | self.extra_mode) as c_int));
            let content = match api!(RedisModule_KeyType(handle)) as isize {
                raw::REDISMODULE_KEYTYPE_EMPTY => Content::Missing,
                raw::REDISMODULE_KEYTYPE_MODULE => Content::Native(
                    api!(RedisModule_ModuleTypeGetType(handle)),
                    api!(RedisModule_ModuleTypeGetValue(handle)),
                ),
                // Asked at once: it may replace the string's object, which would leave a second
                // handle on the same key dangling.
                raw::REDISMODULE_KEYTYPE_STRING => {
                    let mut len = 0;
                    let start = api!(RedisModule_StringDMA(
                        handle,
                        &mut len,
                        raw::REDISMODULE_READ as c_int
                    ));
                    Content::String(slice::from_raw_parts(start.cast(), len))
                }
                raw::REDISMODULE_KEYTYPE_ZSET => Content::SortedSet,
                _ => Content::Other,
            };
            Key { handle, content }
        }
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

enum Content<'k> {
    Missing,
    String(&'k [u8]),
    Native(*mut RedisModuleType, *mut c_void),
    SortedSet,
    Other,
}

pub struct Key<'k> {
    handle: *mut RedisModuleKey,
    content: Content<'k>,
}

impl Key<'_> {
    #[inline]
    pub fn exists(&self) -> bool {
        !matches!(self.content, Content::Missing)
    }

    /// The value, if the key holds a stock string.
    pub fn string(&self) -> Option<&[u8]> {
        if let Content::String(bytes) = self.content { Some(bytes) } else { None }
    }

    /// The number of members, if the key holds a stock sorted set.
    pub fn sorted_set_len(&self) -> Option<usize> {
        // SAFETY: the key is open.
        matches!(self.content, Content::SortedSet)
            .then(|| unsafe { api!(RedisModule_ValueLength(self.handle)) })
    }

    /// Passes each member of a stock sorted set and its score to `visit`, lowest score first,
    /// until that fails.
    pub fn try_for_each_scored(&mut self, mut visit: impl FnMut(&[u8], f64) -> Result) -> Result {
        self.sorted_set_len().ok_or(Error::WrongType)?;
        // SAFETY: the key is an open sorted set, and closing it ends the range. Each member is a
        // new string for us to free.
        unsafe {
            api!(RedisModule_ZsetFirstInScoreRange(
                self.handle,
                f64::NEG_INFINITY,
                f64::INFINITY,
                0,
                0
            ));
            while api!(RedisModule_ZsetRangeEndReached(self.handle)) == 0 {
                let mut score = 0.0;
                let member = OwnedString::from_raw(api!(RedisModule_ZsetRangeCurrentElement(
                    self.handle,
                    &mut score
                )));
                visit(member.as_arg().bytes(), score)?;
                api!(RedisModule_ZsetRangeNext(self.handle));
            }
        }
        Ok(())
    }

    /// The value, if the key holds a `T`.
    #[inline]
    pub fn holding<T: Native>(&self) -> Option<&T> {
        // SAFETY: the value is a `T`, and nothing can change it while `self` is borrowed.
        self.pointer::<T>().map(|value| unsafe { &*value })
    }

    /// The value; `None` for a missing key, and an error for one of another type.
    #[inline]
    pub fn get<T: Native>(&self) -> Result<Option<&T>> {
        match self.holding() {
            None if self.exists() => Err(Error::WrongType),
            value => Ok(value),
        }
    }

    #[inline]
    fn pointer<T: Native>(&self) -> Option<*mut T> {
        match self.content {
            Content::Native(handle, value) if handle == T::native_type().handle() => {
                Some(value.cast())
            }
            _ => None,
        }
    }

    /// When the key expires, in Unix milliseconds.
    pub fn expiry(&self) -> Option<u64> {
        if !self.exists() {
            return None;
        }
        let absolute = offered!(RedisModule_GetAbsExpire);
        // SAFETY: the key is open and exists, as Redis 8 requires. Both calls give -1 for no expiry.
        unsafe {
            match absolute {
                Some(absolute) => absolute(self.handle).try_into().ok(),
                None => u64::try_from(api!(RedisModule_GetExpire(self.handle)))
                    .ok()
                    .map(|left| clock::now_ms() + left),
            }
        }
    }
}

impl Drop for Key<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the handle is open or null, and is not used again.
        unsafe { api!(RedisModule_CloseKey(self.handle)) };
    }
}

pub struct KeyMut<'k> {
    key: Key<'k>,
    name: Arg<'k>,
    context: *mut RedisModuleCtx,
    /// The type of a value lent out for changing, and its size beforehand.
    lent: Option<(&'static Type, usize)>,
}

impl<'k> KeyMut<'k> {
    pub fn name(&self) -> Arg<'k> {
        self.name
    }

    /// As [`Key::holding`], for changing the value.
    #[inline]
    pub fn holding_mut<T: Native>(&mut self) -> Option<&mut T> {
        // SAFETY: the value is a `T`, and no other handle on this key is open.
        let value = unsafe { &mut *self.key.pointer::<T>()? };
        self.lent.get_or_insert_with(|| (T::native_type().erased(), native::total_bytes(value)));
        Some(value)
    }

    /// As [`Key::get`], for changing the value.
    #[inline]
    pub fn get_mut<T: Native>(&mut self) -> Result<Option<&mut T>> {
        self.get::<T>()?;
        Ok(self.holding_mut())
    }

    /// The `T` that the key holds, which `create` makes in place of anything else.
    #[inline]
    pub fn holding_or_set<T: Native>(&mut self, create: impl FnOnce() -> T) -> Result<&mut T> {
        if self.holding::<T>().is_none() {
            self.set(create())?;
        }
        self.holding_mut().ok_or(Error::WrongType)
    }

    /// Replaces whatever the key holds, and clears its expiry.
    pub fn set<T: Native>(&mut self, value: T) -> Result {
        T::native_type().require_registered()?;
        self.settle();
        let (handle, value) = (T::native_type().handle(), native::adopt(value));
        // SAFETY: the key is open for writing, and the server takes over a value of this type.
        let status =
            unsafe { api!(RedisModule_ModuleTypeSetValue(self.key.handle, handle, value)) };
        assert_eq!(status, OK);
        self.key.content = Content::Native(handle, value);
        Ok(())
    }

    /// Replaces whatever the key holds, and keeps its expiry.
    pub fn replace<T: Native>(&mut self, value: T) -> Result {
        let expiry = self.expiry();
        self.set(value)?;
        if let Some(unix_ms) = expiry {
            self.expire_at(unix_ms);
        }
        Ok(())
    }

    pub fn delete(&mut self) {
        self.settle();
        self.key.content = Content::Missing;
        // SAFETY: the key is open for writing.
        unsafe { api!(RedisModule_UnlinkKey(self.key.handle)) };
    }

    /// Sets the expiry here only; replicas need their own word of it.
    #[inline]
    pub fn expire_at(&mut self, unix_ms: u64) {
        let absolute = offered!(RedisModule_SetAbsExpire);
        // SAFETY: the key is open for writing.
        unsafe {
            match absolute {
                Some(absolute) => absolute(self.key.handle, unix_ms as i64),
                None => api!(RedisModule_SetExpire(
                    self.key.handle,
                    unix_ms.saturating_sub(clock::now_ms()) as i64
                )),
            }
        };
    }

    /// Announces a change: aborts `WATCH`, invalidates client caches and emits `event`.
    #[inline]
    pub fn commit(self, event: &CStr) {
        self.close()(event);
    }

    /// Closes all the keys, then announces a change of those marked `true`.
    pub fn commit_all(keys: impl Iterator<Item = (Self, bool)>, event: &CStr) {
        let announcements: PerKey<_> =
            keys.filter(|(_, changed)| *changed).map(|(key, _)| key.close()).collect();
        announcements.into_iter().for_each(|announce| announce(event));
    }

    /// Gives the announcement to make afterwards: other modules' subscribers may change any key.
    #[inline]
    fn close(self) -> impl FnOnce(&CStr) + 'k {
        let (context, name) = (self.context, self.name);
        // SAFETY: the context and the name live for `'k`.
        move |event| unsafe {
            api!(RedisModule_SignalModifiedKey(context, name.0));
            api!(RedisModule_NotifyKeyspaceEvent(
                context,
                raw::REDISMODULE_NOTIFY_MODULE,
                event.as_ptr(),
                name.0
            ));
        }
    }

    /// Books the change in size of a value that was lent out.
    #[inline]
    fn settle(&mut self) {
        if let (Some((native_type, before)), Content::Native(_, value)) =
            (self.lent.take(), &self.key.content)
        {
            // SAFETY: the value has been of this type since it was lent.
            unsafe { native_type.book_resize(*value, before) };
        }
    }
}

impl<'k> Deref for KeyMut<'k> {
    type Target = Key<'k>;

    fn deref(&self) -> &Key<'k> {
        &self.key
    }
}

impl Drop for KeyMut<'_> {
    #[inline]
    fn drop(&mut self) {
        self.settle();
    }
}
