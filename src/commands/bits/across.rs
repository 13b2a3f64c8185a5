//! Bitmaps in several slots: what their owners are asked, and what is made of the answers.

use super::services::{COMBINE, RETAINED, combine, unpack};
use super::sets::Retention;
use super::{BitsError, overwrite};
use crate::cluster::{self, Name, Request, Topology};
use crate::structures::bitmap::{Bitmap, Expression, Op, Operand};
use base::stored::{Reader, Stored, Writer};
use bytes::Bytes;
use host::{Printable, Result, task};

pub type Term = (Op, Name);

/// Has the owners combine their operands, and gives the shorter expression that is left. The
/// operands in a run of one operation commute, so each owner needs to answer only once for it.
async fn fetch(topology: &Topology, database: i32, terms: &[Term]) -> Result<Vec<(Op, Bytes)>> {
    let mut groups = Vec::new();
    for run in terms.chunk_by(|left, right| left.0 == right.0) {
        groups.extend(cluster::by_owner(topology, run, |(_, name)| name)?);
    }
    let calls = groups.iter().map(|(owner, terms)| {
        let mut arguments = Vec::new();
        arguments.unsigned(terms[0].0.joiner() as u64);
        cluster::write_names(terms.iter().map(|(_, name)| name), &mut arguments);
        (*owner, COMBINE.ask(owner, Request::new(database, arguments)))
    });
    let ops = [Op::Or].into_iter().chain(groups.iter().skip(1).map(|(_, terms)| terms[0].0));
    Ok(ops.zip(cluster::gather(calls.collect()).await?).collect())
}

/// Calls `step` until it returns false, pausing in between.
async fn evaluate(
    database: i32,
    mut terms: Vec<Term>,
    mut step: impl FnMut(&mut Expression) -> Result<bool>,
) -> Result {
    if let [first, (second_op, _), ..] = &mut terms[..] {
        first.0 = second_op.joiner();
    }
    let fetched = cluster::routed(async |topology| fetch(topology, database, &terms).await).await?;
    let mut parts = Vec::new();
    for (op, bytes) in &fetched {
        parts.push((*op, unpack(bytes).await?));
    }
    let mut expression =
        Expression::new(parts.iter().map(|(op, packed)| (*op, Operand::Packed(packed))));
    while step(&mut expression)? {
        task::pause().await;
    }
    Ok(())
}

pub async fn count(database: i32, terms: Vec<Term>) -> Result<u64> {
    let mut total = 0;
    evaluate(database, terms, |expression| {
        Ok(expression.next_count().map(|count| total += count).is_some())
    })
    .await?;
    Ok(total)
}

pub async fn store(database: i32, destination: Name, terms: Vec<Term>) -> Result<u64> {
    let (mut bitmap, mut count) = (Bitmap::default(), 0);
    let step = |expression: &mut Expression| {
        let Some((shard, piece)) = expression.next_piece() else { return Ok(false) };
        count += task::with_server(|background| bitmap.push(shard, piece, &background.server))?;
        Ok(true)
    };
    evaluate(database, terms, step).await?;
    task::pause().await;
    let mut flat = cluster::buffer(bitmap.heap_bytes()).await?;
    bitmap.encode(&mut flat.bytes);
    task::pause().await;
    cluster::with_destination(database, &destination, |mut key, server| {
        if overwrite(&mut key, bitmap)? {
            if key.exists() {
                server.propagate_value::<Bitmap>(key.name(), &flat.bytes);
            } else {
                server.propagate(c"UNLINK", key.name(), &[]);
            }
            key.commit(c"bits.store");
        }
        Ok(count)
    })
}

pub async fn retention(database: i32, names: Vec<Name>) -> Result<Retention> {
    cluster::routed(async |topology| retention_on(topology, database, &names).await).await
}

/// The base, which is the first name, travels to the days, and only counts come back.
async fn retention_on(topology: &Topology, database: i32, names: &[Name]) -> Result<Retention> {
    let groups = cluster::by_owner(topology, names[1..].iter().enumerate(), |(_, name)| name)?;
    let (base, exists) = combine(database, Op::Or, &names[..1]).await?;
    if !exists {
        return Err(BitsError::MissingBase(Printable::new(&names[0])).into());
    }
    let calls = groups.iter().map(|(owner, days)| {
        let mut arguments = Vec::new();
        cluster::write_names(days.iter().map(|(_, name)| *name), &mut arguments);
        (
            *owner,
            RETAINED
                .ask(owner, Request { body: base.clone(), ..Request::new(database, arguments) }),
        )
    });
    let calls = calls.collect();
    task::give_way().await;
    let size = Operand::Packed(&unpack(&base).await?).count();

    let mut retained = vec![None; names.len() - 1];
    for ((_, days), response) in groups.iter().zip(cluster::gather(calls).await?) {
        let mut response = &response[..];
        for (position, _) in days {
            retained[*position] = response.unsigned()?.checked_sub(1);
        }
    }
    Ok((size, retained))
}
