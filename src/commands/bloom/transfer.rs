//! Commands that move whole filters: dumping and loading.

use super::error::BfError;
use super::value;
use crate::commands::chunks;
use crate::structures::bloom::{BlockedFilter, ClassicFilter};
use crate::structures::chunked::{Chunked, Partial};
use host::{Call, Reply, Result};

/// `BF.SCANDUMP key cursor`
pub fn scan_dump(call: &mut Call) -> Result {
    let key = call.db.read(call.args.required()?);
    value::filter(&key)?;
    let cursor = call.args.required()?.int().ok_or(BfError::DumpCursor)?;
    let write_end = |reply: &mut Reply| reply.bulk("");
    match key.holding::<BlockedFilter>() {
        Some(blocked) => chunks::scan_dump(blocked, cursor, &mut call.reply, write_end),
        None => chunks::scan_dump(
            key.get::<ClassicFilter>()?.ok_or(BfError::NotFound)?,
            cursor,
            &mut call.reply,
            write_end,
        ),
    }
}

/// `BF.LOADCHUNK key cursor chunk`
pub fn load_chunk(call: &mut Call) -> Result {
    let name = call.args.required()?;
    let cursor: i64 = call.args.required()?.int().ok_or(BfError::LoadCursor)?;
    let (chunk, key) = (call.args.required()?, call.db.write(name));
    let is_blocked = key.holding::<BlockedFilter>().is_some()
        || key.holding::<Partial<BlockedFilter>>().is_some()
        || (!key.exists() && BlockedFilter::is_header(cursor as u64));
    let load = if is_blocked {
        chunks::load_chunk::<BlockedFilter>
    } else {
        chunks::load_chunk::<ClassicFilter>
    };
    load(key, cursor, chunk, &call.server, c"bf.loadchunk")?;
    call.reply.ok();
    Ok(())
}
