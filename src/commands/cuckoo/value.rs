//! A key's filter, and the commands that treat it as a whole.

use super::LOAD_CHUNK;
use super::error::CfError;
use crate::commands::chunks;
use crate::commands::debug_line::debug_line;
use crate::host::{Call, Error, Key, KeyMut, Native, Result, Rewrite, TypeOf};
use crate::structures::chunked::{Chunked, Partial};
use crate::structures::cuckoo::{Filter, Shape};
use crate::structures::stored::Stored;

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

/// `CF.INFO key`
pub fn info(call: &mut Call) -> Result {
    let key = call.db.read(call.args.required()?);
    let filter = filter(&key)?.ok_or(CfError::NotFound)?;
    let (shape, reply) = (filter.shape(), &mut call.reply);
    reply.map(8);
    reply.field(c"Size").count(size_of::<Filter>() + filter.heap_bytes());
    reply.field(c"Number of buckets").count(filter.buckets());
    reply.field(c"Number of filters").count(filter.table_count());
    reply.field(c"Number of items inserted").count(filter.items());
    reply.field(c"Number of items deleted").count(filter.deletes());
    reply.field(c"Bucket size").count(shape.bucket_size);
    reply.field(c"Expansion rate").count(shape.expansion);
    reply.field(c"Max iterations").count(shape.max_iterations);
    Ok(())
}

/// `CF.DEBUG key`
pub fn debug(call: &mut Call) -> Result {
    let key = call.db.read(call.args.required()?);
    let filter = filter(&key)?.ok_or(CfError::NotFound)?;
    let Shape { bucket_size, max_iterations, expansion } = filter.shape();
    call.reply.bulk(debug_line(&[
        ("bktsize", bucket_size.into()),
        ("buckets", filter.buckets()),
        ("items", filter.items()),
        ("deletes", filter.deletes()),
        ("filters", filter.table_count() as u64),
        ("max_iterations", max_iterations.into()),
        ("expansion", expansion.into()),
    ]));
    Ok(())
}

/// `CF.COMPACT key`
pub fn compact(call: &mut Call) -> Result {
    let mut key = call.db.write(call.args.required()?);
    if filter_mut(&mut key)?.ok_or(CfError::NothingToCompact)?.compact() {
        call.server.propagate_verbatim();
        key.commit(c"cf.compact");
    }
    call.reply.ok();
    Ok(())
}

/// `CF.SCANDUMP key cursor`
pub fn scan_dump(call: &mut Call) -> Result {
    let key = call.db.read(call.args.required()?);
    let cursor = call.args.required()?.int().filter(|&cursor| cursor >= 0);
    let cursor = cursor.ok_or(CfError::BadCursor)?;
    chunks::scan_dump(filter(&key)?.ok_or(CfError::NotFound)?, cursor, &mut call.reply, |reply| {
        reply.null()
    })
}

/// `CF.LOADCHUNK key cursor chunk`
pub fn load_chunk(call: &mut Call) -> Result {
    let key = call.db.write(call.args.required()?);
    let cursor = call.args.required()?.int().filter(|&cursor| cursor != 0);
    let cursor = cursor.ok_or(CfError::BadCursor)?;
    let has_header =
        key.holding::<Filter>().is_some() || key.holding::<Partial<Filter>>().is_some();
    if has_header && Filter::is_header(cursor as u64) {
        return Err(CfError::Exists.into());
    }
    chunks::load_chunk::<Filter>(
        key,
        cursor,
        call.args.required()?,
        &call.server,
        c"cf.loadchunk",
    )?;
    call.reply.ok();
    Ok(())
}
