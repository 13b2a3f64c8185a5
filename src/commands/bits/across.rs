//! Bitmaps in several slots: what each owner works out, and what is made of their answers.

use super::sets::Retention;
use super::{BitsError, named_operand, overwrite};
use crate::cluster::{self, Name, Request, Service, Topology};
use crate::host::{Printable, Result, task};
use crate::structures::bitmap::{self, Bitmap, Expression, Op, Operand, Packed, retained};
use crate::structures::stored::{DecodeError, Reader, Stored, Writer};
use bytes::Bytes;

pub type Term = (Op, Name);

/// Takes an operation and key names. Gives the keys joined by that operation, packed.
pub static COMBINE: Service = Service { id: 1, serve: |request| Box::pin(serve_combine(request)) };

/// Takes key names, and a packed base as the body. Gives for each key 0 if it is missing, or else
/// 1 more than the size of its intersection with the base.
pub static RETAINED: Service =
    Service { id: 2, serve: |request| Box::pin(serve_retained(request)) };

/// Operands are read together up to this many keys, and this many bytes, which take a millisecond
/// or two. A larger one is read alone.
const BATCH_KEYS: usize = 32;
const COMBINED_BYTES: usize = 4 << 20;
const COUNTED_BYTES: usize = 64 << 20;

/// Compressed ids take about this much longer than plain bits of the same size.
const COMPRESSED_WEIGHT: usize = 16;

fn batch_len(operands: &[Option<Operand>], most_bytes: usize) -> usize {
    let mut bytes = 0;
    let beyond = operands.iter().position(|operand| {
        bytes += operand.map_or(0, |operand| {
            operand.bytes() * if let Operand::String(_) = operand { 1 } else { COMPRESSED_WEIGHT }
        });
        bytes > most_bytes
    });
    beyond.map_or(operands.len(), |len| len.max(1))
}

async fn unpack(bytes: &[u8]) -> Result<Packed<'_>> {
    let mut packed = Packed::new(bytes);
    while packed.read_piece()? {
        task::pause().await;
    }
    Ok(packed)
}

fn with_operands<T>(
    database: i32,
    names: &[Name],
    read: impl FnOnce(&[Option<Operand>]) -> T,
) -> Result<T> {
    cluster::with_keys(database, names, |keys| {
        Ok(read(
            &keys
                .iter()
                .zip(names)
                .map(|(key, name)| named_operand(key, name))
                .collect::<Result<Vec<_>>>()?,
        ))
    })
}

/// The keys joined by `op`, packed, and whether any of them existed.
async fn combine(database: i32, op: Op, mut names: &[Name]) -> Result<(Bytes, bool)> {
    let (mut so_far, mut any_existed) = (None::<Bytes>, false);
    while !names.is_empty() {
        let (len, bound) =
            with_operands(database, &names[..names.len().min(BATCH_KEYS)], |operands| {
                let batch = &operands[..batch_len(operands, COMBINED_BYTES)];
                (
                    batch.len(),
                    bitmap::packed_bound(
                        batch.iter().flatten().copied(),
                        so_far.as_ref().map_or(0, Bytes::len),
                    ),
                )
            })?;
        let batch;
        (batch, names) = names.split_at(len);

        let earlier = match &so_far {
            Some(bytes) => Some(unpack(bytes).await?),
            None => None,
        };
        let mut buffer = cluster::buffer(bound).await?;
        with_operands(database, batch, |operands| {
            any_existed |= operands.iter().any(Option::is_some);
            let operands = operands.iter().map(|operand| operand.unwrap_or(Operand::EMPTY));
            bitmap::pack(
                Expression::joining(op, earlier.iter().map(Operand::Packed).chain(operands)),
                &mut buffer.bytes,
            );
        })?;
        drop(earlier);
        so_far = Some(buffer.freeze()?);
        task::pause().await;
    }
    Ok((so_far.unwrap_or_default(), any_existed))
}

async fn serve_combine(request: Request) -> Result<Bytes> {
    let mut arguments = &request.arguments[..];
    let op = *Op::ALL
        .get(arguments.narrow::<usize>()?)
        .ok_or(DecodeError::Corrupt("the operation is unknown"))?;
    Ok(combine(request.database, op, &cluster::read_names(arguments)?).await?.0)
}

async fn serve_retained(request: Request) -> Result<Bytes> {
    let (base, mut response) = (unpack(&request.body).await?, Vec::new());
    let mut names = &cluster::read_names(&request.arguments)?[..];
    while !names.is_empty() {
        let counts =
            with_operands(request.database, &names[..names.len().min(BATCH_KEYS)], |days| {
                retained(Operand::Packed(&base), &days[..batch_len(days, COUNTED_BYTES)])
            })?;
        names = &names[counts.len()..];
        counts.into_iter().for_each(|count| response.unsigned(count.map_or(0, |count| count + 1)));
        task::pause().await;
    }
    Ok(response.into())
}

/// Has the owners combine their operands, and gives the shorter expression that is left. The
/// operands in a run of one operation commute, so each owner needs to answer only once for it.
async fn fetch(
    topology: &Topology,
    database: i32,
    mut terms: Vec<Term>,
) -> Result<Vec<(Op, Bytes)>> {
    if let [first, (second_op, _), ..] = &mut terms[..] {
        first.0 = second_op.joiner();
    }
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
    topology: &Topology,
    database: i32,
    terms: Vec<Term>,
    mut step: impl FnMut(&mut Expression) -> Result<bool>,
) -> Result {
    let (fetched, mut parts) = (fetch(topology, database, terms).await?, Vec::new());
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

pub async fn count(topology: Topology, database: i32, terms: Vec<Term>) -> Result<u64> {
    let mut total = 0;
    evaluate(&topology, database, terms, |expression| {
        Ok(expression.next_count().map(|count| total += count).is_some())
    })
    .await?;
    Ok(total)
}

pub async fn store(
    topology: Topology,
    database: i32,
    destination: Name,
    terms: Vec<Term>,
) -> Result<u64> {
    let (mut bitmap, mut count) = (Bitmap::default(), 0);
    let step = |expression: &mut Expression| {
        let Some((shard, piece)) = expression.next_piece() else { return Ok(false) };
        count += task::with_server(|background| bitmap.push(shard, piece, &background.server))?;
        Ok(true)
    };
    evaluate(&topology, database, terms, step).await?;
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

/// The base, which is the first name, travels to the days, and only counts come back.
pub async fn retention(topology: Topology, database: i32, names: Vec<Name>) -> Result<Retention> {
    let groups = cluster::by_owner(&topology, names[1..].iter().enumerate(), |(_, name)| name)?;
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
