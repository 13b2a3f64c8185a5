//! The one evaluator of `a op b op c ...`, left to right, wherever the operands came from.

use super::{Operand, Piece, convert, dense};
use roaring::RoaringBitmap;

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

#[derive(Clone, Copy)]
struct Entry<'a> {
    shard: u64,
    op: Op,
    /// How many terms up to and including this one are ANDs.
    ands: usize,
    piece: Piece<'a>,
}

/// Yields the result shard by shard. Its work follows the operands' sizes, not the span of ids.
pub struct Expression<'a> {
    /// By shard, then by term.
    entries: Vec<Entry<'a>>,
    next: usize,
    ands: usize,
    workspace: Workspace,
}

#[derive(Default)]
struct Workspace {
    dense: Vec<u8>,
    sparse: RoaringBitmap,
    spare: Vec<u8>,
}

impl<'a> Expression<'a> {
    /// Applies each term to what came before it, starting from the empty set.
    pub fn new(terms: impl IntoIterator<Item = (Op, Operand<'a>)>) -> Self {
        let (mut entries, mut ands) = (Vec::new(), 0);
        for (op, operand) in terms {
            ands += usize::from(op == Op::And);
            entries.extend(operand.pieces(0).map(|(shard, piece)| Entry {
                shard,
                op,
                ands,
                piece,
            }));
        }
        entries.sort_by_key(|entry| entry.shard);
        Self { entries, next: 0, ands, workspace: Workspace::default() }
    }

    /// `first op second op ...`
    pub fn joining(op: Op, operands: impl IntoIterator<Item = Operand<'a>>) -> Self {
        Self::new([Op::Or].into_iter().chain(std::iter::repeat(op)).zip(operands))
    }

    /// The positions of the entries that decide the next shard which may have ids.
    fn advance(&mut self) -> Option<std::ops::Range<usize>> {
        loop {
            let group = self.entries[self.next..]
                .chunk_by(|left, right| left.shard == right.shard)
                .next()?;
            self.next += group.len();
            // An AND with an operand that has nothing in this shard undoes all before it.
            let (mut ands, mut counted) = (self.ands, 0);
            for (len, entry) in (1..).zip(group.iter().rev()) {
                if entry.ands != ands {
                    break;
                }
                ands -= usize::from(entry.op == Op::And);
                counted = if entry.op.adds_ids() { len } else { counted };
            }
            if counted > 0 {
                return Some(self.next - counted..self.next);
            }
        }
    }

    /// The next shard and the result's piece there, which may be empty.
    pub fn next_piece(&mut self) -> Option<(u64, Piece<'_>)> {
        let group = self.advance().map(|positions| &self.entries[positions])?;
        Some((group[0].shard, self.workspace.reduce(group)))
    }

    /// The number of ids in the next shard. The last operation is counted without being stored.
    pub fn next_count(&mut self) -> Option<u64> {
        let group = self.advance().map(|positions| &self.entries[positions])?;
        let (last, earlier) = group.split_last()?;
        if earlier.is_empty() {
            return Some(last.piece.count());
        }
        let mut spare = std::mem::take(&mut self.workspace.spare);
        let count = count_of(last.op, self.workspace.reduce(earlier), last.piece, &mut spare);
        self.workspace.spare = spare;
        Some(count)
    }

    pub fn count(mut self) -> u64 {
        std::iter::from_fn(|| self.next_count()).sum()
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
pub fn retained(base: Operand, days: &[Option<Operand>]) -> Vec<Option<u64>> {
    /// Fewer ids are quicker to compare with each day than to expand.
    const FEWEST_EXPANDED: u64 = 256;

    let mut counts: Vec<_> = days.iter().map(|day| day.map(|_| 0)).collect();
    let (mut expanded, mut scratch) = (Vec::new(), Vec::new());
    for (shard, piece) in base.pieces(0) {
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
    counts
}

impl Workspace {
    /// The first entry's piece, with the others applied. It stays compressed while they all are.
    fn reduce<'w>(&'w mut self, group: &[Entry<'w>]) -> Piece<'w> {
        let (first, mut rest) = (group[0].piece, &group[1..]);
        if rest.is_empty() {
            return first;
        }
        match first {
            Piece::Dense(bytes, _) => {
                let second = convert::to_dense(rest[0].piece, &mut self.spare);
                dense::combine_into(rest[0].op, bytes, second, &mut self.dense);
                rest = &rest[1..];
            }
            _ => {
                self.sparse = convert::to_sparse(group[0].shard, first).into_owned();
                while let Some((&Entry { shard, op, piece, .. }, later)) = rest.split_first()
                    && !matches!(piece, Piece::Dense(..))
                {
                    let ids = &*convert::to_sparse(shard, piece);
                    match op {
                        Op::And => self.sparse &= ids,
                        Op::Or => self.sparse |= ids,
                        Op::Xor => self.sparse ^= ids,
                        Op::Diff => self.sparse -= ids,
                    }
                    rest = later;
                }
                if rest.is_empty() {
                    return Piece::Sparse(&self.sparse);
                }
                convert::expand(&self.sparse, &mut self.dense);
            }
        }
        for entry in rest {
            dense::combine(
                entry.op,
                &mut self.dense,
                convert::to_dense(entry.piece, &mut self.spare),
            );
        }
        Piece::dense(&self.dense)
    }
}
