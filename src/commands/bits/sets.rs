//! The commands over several bitmaps. Keys that can be opened together are evaluated at once, and
//! the others by [`super::across`].

use super::across::{self, Term};
use super::{BitsError, named_operand, overwrite};
use crate::cluster;
use crate::structures::bitmap::{Bitmap, Expression, Op, Operand, retained};
use host::{Arg, Args, Call, Db, Reply, Result};

/// The size of a base, and how much of it each day has, unless the day is missing.
pub type Retention = (u64, Vec<Option<u64>>);

/// Reads `key [op key]...`. The first key is ORed into nothing.
fn parse_terms<'a>(args: &mut Args<'a>) -> Result<Vec<(Op, Arg<'a>)>> {
    args.limit_keys(2)?;
    let mut terms = vec![(Op::Or, args.required()?)];
    while let Some(word) = args.next() {
        let op =
            ["AND", "OR", "XOR", "DIFF"].into_iter().zip(Op::ALL).find(|(name, _)| word.is(name));
        terms.push((op.ok_or_else(|| BitsError::UnknownOp(word.printable()))?.1, args.required()?));
    }
    Ok(terms)
}

fn owned(terms: &[(Op, Arg)]) -> Vec<Term> {
    terms.iter().map(|(op, name)| (*op, name.bytes().to_vec())).collect()
}

fn evaluate_here<T>(
    db: &Db,
    terms: &[(Op, Arg)],
    consume: impl FnOnce(Expression) -> Result<T>,
) -> Result<T> {
    let keys: Vec<_> = terms.iter().map(|&(_, name)| db.read(name)).collect();
    let operands = terms.iter().zip(&keys).map(|((op, name), key)| {
        Ok((*op, named_operand(key, name.bytes())?.unwrap_or(Operand::EMPTY)))
    });
    consume(Expression::new(operands.collect::<Result<Vec<_>>>()?))
}

/// `BITS.COUNT key [op key ...]`
pub fn count(call: &mut Call) -> Result {
    let terms = parse_terms(&mut call.args)?;
    if cluster::are_scattered(call, terms.iter().map(|(_, name)| *name))? {
        return call.defer(across::count(call.db.selected(), owned(&terms)), |reply, count| {
            reply.count(count)
        });
    }
    call.reply.count(evaluate_here(&call.db, &terms, |expression| Ok(expression.count()))?);
    Ok(())
}

/// `BITS.STORE destination FROM key [op key ...]`
pub fn store(call: &mut Call) -> Result {
    let (destination, from) = (call.args.required()?, call.args.required()?);
    if !from.is("FROM") {
        return Err(from.unexpected());
    }
    let terms = parse_terms(&mut call.args)?;
    if cluster::are_scattered(
        call,
        [destination].into_iter().chain(terms.iter().map(|(_, name)| *name)),
    )? {
        let job = across::store(call.db.selected(), destination.bytes().to_vec(), owned(&terms));
        return call.defer(job, |reply, count| reply.count(count));
    }
    let (mut bitmap, mut count) = (Bitmap::default(), 0);
    evaluate_here(&call.db, &terms, |mut expression| {
        while let Some((shard, piece)) = expression.next_piece() {
            count += bitmap.push(shard, piece, &call.server)?;
        }
        Ok(())
    })?;
    let mut key = call.db.write(destination);
    if overwrite(&mut key, bitmap)? {
        key.commit_verbatim(c"bits.store");
    }
    call.reply.count(count);
    Ok(())
}

/// `BITS.RETENTION base day [day ...]`
pub fn retention(call: &mut Call) -> Result {
    call.args.limit_keys(1)?;
    if cluster::are_scattered(call, call.args.clone())? {
        let names = call.args.bytes().map(<[u8]>::to_vec).collect();
        return call.defer(across::retention(call.db.selected(), names), write_retention);
    }
    let keys: Vec<_> = call.args.clone().map(|name| call.db.read(name)).collect();
    let operands: Vec<_> = keys
        .iter()
        .zip(call.args.bytes())
        .map(|(key, name)| named_operand(key, name))
        .collect::<Result<_>>()?;
    let base = operands[0].ok_or(BitsError::MissingBase(call.args.required()?.printable()))?;
    write_retention(&mut call.reply, (base.count(), retained(base, &operands[1..])));
    Ok(())
}

fn write_retention(reply: &mut Reply, (base, days): Retention) {
    reply.array(2);
    reply.count(base);
    reply.array(days.len());
    for day in days {
        reply.optional(day, |reply, retained| {
            let hundredths = (20_000 * u128::from(retained) + u128::from(base))
                .checked_div(2 * u128::from(base));
            reply.array(2);
            reply.count(retained);
            reply.optional(hundredths.map(|hundredths| hundredths as f64 / 100.0), Reply::double);
        });
    }
}
