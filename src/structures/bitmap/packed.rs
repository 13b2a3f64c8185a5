//! A set as it travels between nodes. For each shard with ids, in the flat encoding: twice the
//! shard's number, plus 1 if the piece is dense; then its plain bits, or its portable Roaring.

use super::held::Held;
use super::{
    CONTAINER_BYTES, Expression, Operand, Piece, SHARD_BYTES, convert, read_sparse,
    require_next_shard,
};
use base::simd;
use base::stored::{DecodeError, Reader, Writer, borrow_bytes, require};

/// Whether compression, which takes time, would leave a quarter or less.
fn compresses_well(bits: &[u8]) -> bool {
    let mut compressed = 0;
    bits.chunks(CONTAINER_BYTES).all(|container| {
        compressed += convert::container_bytes(simd::count_ones(container) as usize);
        4 * compressed <= bits.len()
    })
}

/// About the most that packing an expression over `operands` and `packed` bytes can take.
pub fn packed_bound<'a>(operands: impl Iterator<Item = Operand<'a>>, packed: usize) -> usize {
    let (mut dense, mut sparse) = (packed, 0);
    for operand in operands {
        match operand {
            Operand::Compressed(_) => sparse += operand.bytes(),
            _ => dense = operand.bytes().max(dense),
        }
    }
    dense + dense / 1024 + sparse + 64
}

/// Appends the result of `expression` to `out`.
pub fn pack(mut expression: Expression, out: &mut Vec<u8>) {
    while let Some((shard, piece)) = expression.next_piece() {
        if let Piece::Dense(bytes, _) = piece
            && !compresses_well(bytes)
        {
            out.unsigned(2 * shard + 1);
            out.bytes(bytes);
            continue;
        }
        let ids = convert::to_sparse(shard, piece);
        if !ids.is_empty() {
            out.unsigned(2 * shard);
            out.unsigned(ids.serialized_size() as u64);
            convert::write_sparse(&ids, out);
        }
    }
}

/// Packed bytes, read a piece at a time so that the reader can pause. Plain bits stay in place.
pub struct Packed<'a> {
    bytes: usize,
    unread: &'a [u8],
    pieces: Vec<(u64, Held<&'a [u8]>)>,
}

impl<'a> Packed<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes: bytes.len(), unread: bytes, pieces: Vec::new() }
    }

    /// Reads one more piece. Returns false once all have been read, and the set is whole.
    pub fn read_piece(&mut self) -> Result<bool, DecodeError> {
        if self.unread.is_empty() {
            return Ok(false);
        }
        let (tag, content) = (self.unread.unsigned()?, borrow_bytes(&mut self.unread)?);
        let shard = tag / 2;
        require_next_shard(shard, self.pieces.last().map(|(previous, _)| *previous))?;
        require(tag % 2 == 0 || content.len() <= SHARD_BYTES, "a shard is too long")?;
        self.pieces.push((
            shard,
            if tag % 2 == 1 {
                Held::Dense(content, None)
            } else {
                Held::Sparse(read_sparse(shard, content)?)
            },
        ));
        Ok(true)
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn pieces(&self) -> impl Iterator<Item = (u64, Piece<'_>)> {
        self.pieces.iter().map(|(shard, held)| (*shard, held.piece()))
    }
}
