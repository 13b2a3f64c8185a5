//! The one evaluator of `a op b op c ...`, left to right, wherever the operands came from.

use super::packed::{Cursor, Unread};
use super::{Operand, Piece, Set, convert, dense};
use base::batch::Short;
use base::stored::DecodeError;
use roaring::RoaringBitmap;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Op {
    And,
    Or,
    Xor,
    Diff,
}

impl Op {
    pub const ALL: [Self; 4] = [Self::And, Self::Or, Self::Xor, Self::Diff];

    /// Whether the result can have ids that only the right operand has.
    pub fn adds_ids(self) -> bool {
        matches!(self, Self::Or | Self::Xor)
    }

    /// The operation that joins the right operands of a run of this one, in any order:
    /// `a DIFF b DIFF c` is `a DIFF (b OR c)`.
    pub fn joiner(self) -> Self {
        if self == Self::Diff { Self::Or } else { self }
    }
}

/// A term, and the piece that it has come to.
struct Term<'a> {
    op: Op,
    /// How many terms up to and including this one are ANDs.
    ands: usize,
    cursor: Cursor<'a>,
    piece: Unread<'a>,
}

/// Yields the result shard by shard. Its work follows the operands' sizes, not the span of ids, and
/// its memory the number of terms.
#[derive(Default)]
pub struct Expression<'a> {
    /// Those that are not empty.
    terms: Short<Term<'a>, 2>,
    ands: usize,
    /// For each term that has a piece, its shard and the term's index. The least comes first.
    ahead: BinaryHeap<Reverse<(u64, usize)>>,
    /// The pieces that decide the present shard, with their operations.
    deciding: Short<(Op, Unread<'a>), 2>,
    workspace: Workspace,
}

#[derive(Default)]
struct Workspace {
    dense: Vec<u8>,
    sparse: RoaringBitmap,
    spare: Vec<u8>,
    decoded: RoaringBitmap,
}

const NO_IDS: Piece = Piece::Listed(&[]);

impl<'a> Expression<'a> {
    /// Applies one more term to what came before it, starting from the empty set.
    #[inline]
    pub fn push(&mut self, op: Op, set: Set<'a>) -> Result<(), DecodeError> {
        self.ands += usize::from(op == Op::And);
        let mut cursor = set.cursor();
        if let Some((shard, piece)) = cursor.advance()? {
            self.ahead.push(Reverse((shard, self.terms.len())));
            self.terms.push(Term { op, ands: self.ands, cursor, piece });
        }
        Ok(())
    }

    /// `first op second op ...`
    pub fn joining(op: Op, sets: impl IntoIterator<Item = Set<'a>>) -> Result<Self, DecodeError> {
        let mut expression = Self::default();
        for (op, set) in [Op::Or].into_iter().chain(std::iter::repeat(op)).zip(sets) {
            expression.push(op, set)?;
        }
        Ok(expression)
    }

    /// Moves on to the next shard in which any term has a piece, and finds those that decide it.
    fn advance(&mut self) -> Result<Option<u64>, DecodeError> {
        let Some(&Reverse((shard, _))) = self.ahead.peek() else { return Ok(None) };
        self.deciding.clear();
        let mut ands = 0;
        while let Some(mut least) = self.ahead.peek_mut().filter(|least| least.0.0 == shard) {
            let term = &mut self.terms[least.0.1];
            // An AND with an operand that has nothing in this shard undoes all before it.
            if term.ands != ands + usize::from(term.op == Op::And) {
                self.deciding.clear();
            }
            ands = term.ands;
            if term.op.adds_ids() || !self.deciding.is_empty() {
                self.deciding.push((term.op, term.piece));
            }
            match term.cursor.advance()? {
                Some((next_shard, piece)) => {
                    least.0.0 = next_shard;
                    term.piece = piece;
                }
                None => _ = PeekMut::pop(least),
            }
        }
        if ands != self.ands {
            self.deciding.clear();
        }
        Ok(Some(shard))
    }

    /// The next shard and the result's piece there, which may be empty.
    pub fn next_piece(&mut self) -> Result<Option<(u64, Piece<'_>)>, DecodeError> {
        let Some(shard) = self.advance()? else { return Ok(None) };
        Ok(Some((shard, self.workspace.reduce(shard, &self.deciding)?)))
    }

    /// The number of ids in the next shard. The last operation is counted without being stored.
    pub fn next_count(&mut self) -> Result<Option<u64>, DecodeError> {
        let Some(shard) = self.advance()? else { return Ok(None) };
        let Some((&(op, last), earlier)) = self.deciding.split_last() else { return Ok(Some(0)) };
        let mut decoded = RoaringBitmap::new();
        let last = last.read(shard, &mut decoded)?;
        if earlier.is_empty() {
            return Ok(Some(last.count()));
        }
        let mut spare = std::mem::take(&mut self.workspace.spare);
        let count = count_of(op, self.workspace.reduce(shard, earlier)?, last, &mut spare);
        self.workspace.spare = spare;
        Ok(Some(count))
    }
}

/// Up to this many compressed ids are quicker to look up in plain bits than to turn into them.
/// It must stay below 2^16, as the crate's `next_many` skips a run of that length.
const MOST_LOOKED_UP: u64 = 8192;

/// The size of `a op b`.
fn count_of(op: Op, a: Piece, b: Piece, scratch: &mut Vec<u8>) -> u64 {
    let common = match (a, b) {
        (Piece::Listed(ids), other) | (other, Piece::Listed(ids)) => {
            ids.iter().filter(|&&id| other.contains(id)).count() as u64
        }
        (Piece::Sparse(a), Piece::Sparse(b)) => a.intersection_len(b),
        (Piece::Sparse(ids), Piece::Dense(bits, _))
        | (Piece::Dense(bits, _), Piece::Sparse(ids))
            if ids.len() <= MOST_LOOKED_UP =>
        {
            let (mut ids, mut buffer, mut common) = (ids.iter(), [0; 256], 0);
            while let some @ [_, ..] = ids.next_many(&mut buffer) {
                common += dense::count_present(bits, some);
            }
            common
        }
        (Piece::Dense(a, _), b) => return dense::count(op, a, convert::to_dense(b, scratch)),
        (a, Piece::Dense(b, _)) => return dense::count(op, convert::to_dense(a, scratch), b),
    };
    match op {
        Op::And => common,
        Op::Or => a.count() + b.count() - common,
        Op::Xor => a.count() + b.count() - 2 * common,
        Op::Diff => a.count() - common,
    }
}

/// How much of `base` each of `days` has, unless it is missing. Each piece of the base meets all
/// the days while it is in the cache, and is expanded once at most.
pub fn retained(base: Set, days: &[Option<Operand>]) -> Result<Vec<Option<u64>>, DecodeError> {
    /// Fewer ids are quicker to compare with each day than to expand.
    const FEWEST_EXPANDED: u64 = 256;

    let mut counts: Vec<_> = days.iter().map(|day| day.map(|_| 0)).collect();
    let (mut expanded, mut scratch) = (Vec::new(), Vec::new());
    let (mut base, mut decoded) = (base.cursor(), RoaringBitmap::new());
    while let Some((shard, piece)) = base.advance()? {
        let piece = piece.read(shard, &mut decoded)?;
        let gains =
            days.len() > 1 && matches!(piece, Piece::Sparse(ids) if ids.len() >= FEWEST_EXPANDED);
        let as_bits =
            if gains { Piece::dense(convert::to_dense(piece, &mut expanded)) } else { piece };
        for (count, day) in counts.iter_mut().zip(days) {
            if let (Some(count), Some(day)) = (count, day.and_then(|day| day.piece(shard))) {
                let stays_compressed =
                    matches!(day, Piece::Sparse(ids) if ids.len() > MOST_LOOKED_UP);
                *count += count_of(
                    Op::And,
                    if stays_compressed { piece } else { as_bits },
                    day,
                    &mut scratch,
                );
            }
        }
    }
    Ok(counts)
}

impl Workspace {
    /// The first piece, with the others applied. It stays compressed while they all are.
    fn reduce<'w>(
        &'w mut self,
        shard: u64,
        pieces: &[(Op, Unread<'w>)],
    ) -> Result<Piece<'w>, DecodeError> {
        let rest = match *pieces {
            [] => return Ok(NO_IDS),
            [(_, only)] => return only.read(shard, &mut self.decoded),
            [(_, Unread::Ready(Piece::Dense(first, _))), (op, second), ref rest @ ..] => {
                let second =
                    convert::to_dense(second.read(shard, &mut self.decoded)?, &mut self.spare);
                dense::combine_into(op, first, second, &mut self.dense);
                rest
            }
            [(_, first), ref rest @ ..] => {
                let rest = self.reduce_compressed(shard, first, rest)?;
                if rest.is_empty() {
                    return Ok(Piece::Sparse(&self.sparse));
                }
                convert::expand(&self.sparse, &mut self.dense);
                rest
            }
        };
        for &(op, piece) in rest {
            let bits = convert::to_dense(piece.read(shard, &mut self.decoded)?, &mut self.spare);
            dense::combine(op, &mut self.dense, bits);
        }
        Ok(Piece::dense(&self.dense))
    }

    /// Applies pieces up to the first dense one, and returns those that are left.
    fn reduce_compressed<'p, 'a>(
        &mut self,
        shard: u64,
        first: Unread,
        mut rest: &'p [(Op, Unread<'a>)],
    ) -> Result<&'p [(Op, Unread<'a>)], DecodeError> {
        self.sparse = convert::to_sparse(shard, first.read(shard, &mut self.decoded)?).into_owned();
        while let Some((&(op, piece), later)) = rest.split_first()
            && !matches!(piece, Unread::Ready(Piece::Dense(..)))
        {
            let ids = &*convert::to_sparse(shard, piece.read(shard, &mut self.decoded)?);
            match op {
                Op::And => self.sparse &= ids,
                Op::Or => self.sparse |= ids,
                Op::Xor => self.sparse ^= ids,
                Op::Diff => self.sparse -= ids,
            }
            rest = later;
        }
        Ok(rest)
    }
}
