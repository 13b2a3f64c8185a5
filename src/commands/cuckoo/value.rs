//! A key's filter.

use super::LOAD_CHUNK;
use crate::commands::chunks;
use crate::structures::chunked::Partial;
use crate::structures::cuckoo::Filter;
use host::{Error, Key, KeyMut, Native, Result, Rewrite, TypeOf};

pub static FILTER: TypeOf<Filter> = TypeOf::new(c"MBbloomCF", "cuckoo");
pub static PARTIAL: TypeOf<Partial<Filter>> = TypeOf::new(c"sbx-cf-ld", "cuckoo_loading");

impl Native for Filter {
    fn native_type() -> &'static TypeOf<Self> {
        &FILTER
    }

    fn rewrite(&self, aof: &mut Rewrite) {
        chunks::rewrite(self, LOAD_CHUNK, aof);
    }
}

impl Native for Partial<Filter> {
    fn native_type() -> &'static TypeOf<Self> {
        &PARTIAL
    }
}

/// The key's filter; `None` if the key is missing.
#[inline(always)]
pub fn filter<'k>(key: &'k Key) -> Result<Option<&'k Filter>> {
    key.get().map_err(|_| chunks::still_loading::<Filter>(key).unwrap_or(Error::WrongType))
}

#[inline(always)]
pub fn filter_mut<'k>(key: &'k mut KeyMut) -> Result<Option<&'k mut Filter>> {
    filter(key)?;
    Ok(key.holding_mut())
}
