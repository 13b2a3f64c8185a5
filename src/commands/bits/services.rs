//! What a node works out of its own bitmaps, for a command over several slots.

use super::named_operand;
use crate::cluster::{self, Name, Request, Service};
use crate::structures::bitmap::{self, Expression, Op, Operand, Packed, retained};
use base::stored::{DecodeError, Reader, Writer};
use bytes::Bytes;
use host::{Result, task};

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
const COUNTED_BYTES: usize = 40 << 20;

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

pub async fn unpack(bytes: &[u8]) -> Result<Packed<'_>> {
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
pub async fn combine(database: i32, op: Op, mut names: &[Name]) -> Result<(Bytes, bool)> {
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
