//! `BITS.COUNT` and `BITS.STORE`: an expression over bitmaps.

use super::{BitsError, operand};
use crate::cluster::Buffer;
use crate::job::{
    self, Batch, Combiner, Destination, Input, Job, Lifetime, Operands, Role, Weight,
};
use crate::structures::bitmap::{self, Bitmap, Expression, Op, Operand, Set};
use base::batch::Short;
use base::memory::Budget;
use base::stored::DecodeError;
use host::{Args, Call, Key, Reply, Result, task};
use std::pin::pin;

/// A rule is the number of an operation, and a part the inputs joined by it, packed.
pub struct Sets;

/// Compressed ids take about this much longer than plain bits of the same size.
const COMPRESSED_EFFORT: usize = 16;

impl Combiner for Sets {
    const SERVICE: u64 = 1;

    fn weigh(key: &Key, _rule: u64) -> Weight {
        match operand(key) {
            Ok(Some(Operand::String(bits))) => Weight { effort: bits.len(), bytes: bits.len() },
            Ok(Some(set)) => Weight { effort: COMPRESSED_EFFORT * set.bytes(), bytes: set.bytes() },
            _ => Weight::default(),
        }
    }

    fn combine(batch: &mut Batch, out: &mut Buffer) -> Result {
        let op = Op::ALL.get(batch.rule as usize);
        let op = *op.ok_or(DecodeError::Corrupt("the operation is unknown"))?;
        let sets = batch.inputs.iter().copied().map(set).collect::<Result<Short<_>>>()?;
        Ok(bitmap::pack(Expression::joining(op, sets)?, out)?)
    }
}

/// A missing key is empty.
fn set(input: Input) -> Result<Set> {
    match input {
        Input::Key { key, .. } => {
            let stored = operand(key).map_err(|error| input.blame(error))?;
            Ok(Set::Stored(stored.unwrap_or(Operand::EMPTY)))
        }
        Input::Part(packed) => Ok(Set::Packed(packed)),
    }
}

/// The operation that each key is applied by. The first is ORed into nothing.
struct Ops(Short<Op>);

impl Ops {
    /// Reads `key [op key]...`, and leaves the arguments in place.
    fn parse(args: &Args) -> Result<Self> {
        args.limit_keys(2)?;
        let (mut args, mut ops) = (args.clone(), Short::from_slice(&[Op::Or]));
        args.required()?;
        while let Some(word) = args.next() {
            let mut known = ["AND", "OR", "XOR", "DIFF"].into_iter().zip(Op::ALL);
            let op = known.find(|(name, _)| word.is(name));
            ops.push(op.ok_or_else(|| BitsError::UnknownOp(word.printable()))?.1);
            args.required()?;
        }
        Ok(Self(ops))
    }

    /// The operands in a run of one operation commute, so each owner can join its own.
    fn roles(&self) -> impl Iterator<Item = Role> {
        // The first operand can join the run after it, unless that is taken away from it.
        let first = self.0.get(1).map_or(Op::Or, |second| second.joiner());
        let (mut previous, mut group) = (first, 0);
        [first].into_iter().chain(self.0[1..].iter().copied()).map(move |op| {
            group += u64::from(op != previous);
            previous = op;
            Role::Joined { group, rule: op.joiner() as u64 }
        })
    }

    /// Where a key stands twice with one operation other than XOR, the later term settles every id
    /// that the earlier one would have. So the earlier one is left out.
    #[inline]
    fn push_terms<'a>(
        &self,
        operands: &Operands<'a>,
        destination: Option<Input<'a>>,
        expression: &mut Expression<'a>,
    ) -> Result {
        let mut last_position = Vec::new();
        if self.0.len() > operands.names() {
            last_position.resize(operands.names(), [0; Op::ALL.len()]);
            for operand in operands.parts(destination) {
                last_position[operand.name][self.0[operand.position] as usize] = operand.position;
            }
        }
        for operand in operands.parts(destination) {
            let (op, set) = (self.0[operand.position], set(operand.input)?);
            let last = last_position.get(operand.name).map(|last| last[op as usize]);
            if op == Op::Xor || last.is_none_or(|last| last == operand.position) {
                expression.push(op, set)?;
            }
        }
        Ok(())
    }
}

struct Count(Ops);

impl Job for Count {
    type Combiner = Sets;
    type Answer = u64;

    fn roles(&self) -> impl Iterator<Item = Role> {
        self.0.roles()
    }

    async fn finish(&self, operands: &Operands<'_>, _: &mut Destination<'_>) -> Result<u64> {
        let mut expression = Expression::default();
        self.0.push_terms(operands, None, &mut expression)?;
        let mut total = 0;
        while let Some(count) = expression.next_count()? {
            total += count;
            task::pause().await;
        }
        Ok(total)
    }

    fn reply(count: u64, reply: &mut Reply) {
        reply.count(count);
    }
}

/// `BITS.COUNT key [op key ...]`
pub fn count(call: &mut Call) -> Result {
    job::read(call, Count(Ops::parse(&call.args)?), call.args.clone().step_by(2))
}

struct Store(Ops);

impl Job for Store {
    type Combiner = Sets;
    type Answer = u64;

    fn roles(&self) -> impl Iterator<Item = Role> {
        self.0.roles()
    }

    async fn finish(
        &self,
        operands: &Operands<'_>,
        destination: &mut Destination<'_>,
    ) -> Result<u64> {
        if operands.positions_of_destination().next().is_some() {
            return destination.change(|target| self.apply_to(target, operands)).await;
        }
        let mut expression = Expression::default();
        self.0.push_terms(operands, None, &mut expression)?;
        let (bitmap, count) = build(&mut expression, destination).await?;
        if bitmap.is_empty() {
            destination.change(|target| target.delete()).await?;
        } else {
            destination.overwrite(bitmap).await?;
        }
        Ok(count)
    }

    fn reply(count: u64, reply: &mut Reply) {
        reply.count(count);
    }
}

impl Store {
    /// The destination is an operand, so no other write may come between reading and writing it.
    fn apply_to(&self, target: &mut job::Target, operands: &Operands) -> Result<u64> {
        let mut expression = Expression::default();
        self.0.push_terms(operands, Some(target.input()), &mut expression)?;
        let (bitmap, count) = task::at_once(pin!(build(&mut expression, target.budget())))?;
        drop(expression);
        if bitmap.is_empty() {
            target.delete()?;
        } else {
            target.replace(bitmap, Lifetime::Cleared)?;
        }
        Ok(count)
    }
}

/// The result, and its number of ids.
async fn build(expression: &mut Expression<'_>, budget: &dyn Budget) -> Result<(Bitmap, u64)> {
    let (mut bitmap, mut count) = (Bitmap::default(), 0);
    while let Some((shard, piece)) = expression.next_piece()? {
        count += bitmap.push(shard, piece, budget)?;
        task::pause().await;
    }
    Ok((bitmap, count))
}

/// `BITS.STORE destination FROM key [op key ...]`
pub fn store(call: &mut Call) -> Result {
    let (destination, from) = (call.args.required()?, call.args.required()?);
    if !from.is("FROM") {
        return Err(from.unexpected());
    }
    let (store, operands) = (Store(Ops::parse(&call.args)?), call.args.clone().step_by(2));
    job::write(call, store, destination, operands, c"bits.store")
}
