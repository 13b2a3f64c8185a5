//! Dumping and loading a filter.

use super::error::CfError;
use super::value::filter;
use crate::commands::chunks;
use crate::structures::chunked::{Chunked, Partial};
use crate::structures::cuckoo::Filter;
use host::{Call, Result};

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
