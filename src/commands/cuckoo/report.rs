//! What a filter says about itself.

use super::error::CfError;
use super::value::filter;
use crate::structures::cuckoo::{Filter, Shape};
use base::stored::Stored;
use host::{Call, Result};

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
    call.reply.bulk(format!(
        "bktsize:{bucket_size} buckets:{} items:{} deletes:{} filters:{} \
         max_iterations:{max_iterations} expansion:{expansion}",
        filter.buckets(),
        filter.items(),
        filter.deletes(),
        filter.table_count(),
    ));
    Ok(())
}
