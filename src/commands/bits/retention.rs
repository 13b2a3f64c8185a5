//! `BITS.RETENTION`. The base travels to the days, and only counts come back.

use super::expression::Sets;
use super::{BitsError, operand};
use crate::cluster::Buffer;
use crate::job::{self, Batch, Combiner, Destination, Input, Job, Operands, Role, Weight};
use crate::structures::bitmap::{self, Expression, Op, Operand, Set, retained};
use base::stored::{Reader, TRUNCATED, Writer};
use host::{Call, Key, Reply, Result};

/// Under rule 0, a part is the size of the base and then the base, packed. Otherwise it has a number for each day: 0 if the key is
/// missing, or else 1 more than how much of the base it has.
pub struct Days;

const BASE: u64 = 0;
const DAYS: u64 = 1;

/// Counting is about this much quicker than copying.
const COUNTING_SPEED: usize = 8;

impl Combiner for Days {
    const SERVICE: u64 = 2;

    fn weigh(key: &Key, rule: u64) -> Weight {
        let weight = Sets::weigh(key, rule);
        if rule == BASE {
            weight
        } else {
            Weight { effort: weight.effort / COUNTING_SPEED, bytes: 0 }
        }
    }

    fn combine(batch: &mut Batch, out: &mut Buffer) -> Result {
        if batch.rule == BASE {
            let (size, base) = base(batch.inputs[0])?;
            out.unsigned(size);
            return Ok(bitmap::pack(Expression::joining(Op::Or, [base])?, out)?);
        }
        let mut days = Vec::new();
        for &input in batch.inputs {
            match input {
                Input::Part(earlier_days) => out.append(earlier_days),
                Input::Key { key, .. } => days.push(bitmap_in(input, key)?),
            }
        }
        for count in retained(base(Input::Part(batch.shared))?.1, &days)? {
            out.unsigned(count.map_or(0, |count| count + 1));
        }
        Ok(())
    }
}

/// Its size, and its ids.
fn base(input: Input) -> Result<(u64, Set)> {
    match input {
        Input::Key { key, name } => {
            let base =
                bitmap_in(input, key)?.ok_or_else(|| BitsError::MissingBase(name.printable()))?;
            Ok((base.count(), Set::Stored(base)))
        }
        Input::Part(mut part) => Ok((part.unsigned()?, Set::Packed(part))),
    }
}

fn bitmap_in<'a>(input: Input, key: &'a Key) -> Result<Option<Operand<'a>>> {
    operand(key).map_err(|error| input.blame(error))
}

struct Retention;

impl Job for Retention {
    type Combiner = Days;
    /// The size of the base, and how much of it each day has, unless the day is missing.
    type Answer = (u64, Vec<Option<u64>>);

    fn roles(&self) -> impl Iterator<Item = Role> {
        [Role::Shared].into_iter().chain(std::iter::repeat(Role::Joined { group: 0, rule: DAYS }))
    }

    async fn finish(
        &self,
        operands: &Operands<'_>,
        _: &mut Destination<'_>,
    ) -> Result<Self::Answer> {
        let mut operands = operands.each(None);
        let first = operands.next().expect("the arity demands a base");
        let (size, base) = base(first.input)?;
        // The days are either all keys or all parts.
        let (mut days, mut counts) = (Vec::new(), Vec::new());
        for operand in operands {
            match operand.input {
                Input::Key { key, .. } => days.push(bitmap_in(operand.input, key)?),
                Input::Part(_) if operand.name == first.name => counts.push(Some(size)),
                Input::Part(part) => {
                    let mut number = part.get(8 * operand.rank..).ok_or(TRUNCATED)?;
                    counts.push(number.unsigned()?.checked_sub(1));
                }
            }
        }
        Ok((size, if days.is_empty() { counts } else { retained(base, &days)? }))
    }

    fn reply((base, days): Self::Answer, reply: &mut Reply) {
        reply.array(2);
        reply.count(base);
        reply.array(days.len());
        for day in days {
            reply.optional(day, |reply, retained| {
                let hundredths = (20_000 * u128::from(retained) + u128::from(base))
                    .checked_div(2 * u128::from(base));
                reply.array(2);
                reply.count(retained);
                reply.optional(
                    hundredths.map(|hundredths| hundredths as f64 / 100.0),
                    Reply::double,
                );
            });
        }
    }
}

/// `BITS.RETENTION base day [day ...]`
pub fn retention(call: &mut Call) -> Result {
    call.args.limit_keys(1)?;
    job::read(call, Retention, call.args.clone())
}
