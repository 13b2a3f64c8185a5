//! A set as it travels between nodes. For each shard with ids, in the flat encoding: twice the
//! shard's number, plus 1 if the piece is dense; then its plain bits, or its portable Roaring.

use super::{
    CONTAINER_BYTES, Expression, Operand, Piece, SHARD_BYTES, convert, read_sparse,
    require_next_shard,
};
use base::simd;
use base::stored::{DecodeError, Reader, Writer, borrow_bytes, require};
use roaring::RoaringBitmap;

/// Whether compression, which takes time, would leave a quarter or less.
fn compresses_well(bits: &[u8]) -> bool {
    let mut compressed = 0;
    bits.chunks(CONTAINER_BYTES).all(|container| {
        compressed += convert::container_bytes(simd::count_ones(container) as usize);
        4 * compressed <= bits.len()
    })
}

/// Appends the result of `expression` to `out`.
pub fn pack(mut expression: Expression, out: &mut impl Writer) -> Result<(), DecodeError> {
    let mut portable = Vec::new();
    while let Some((shard, piece)) = expression.next_piece()? {
        if let Piece::Dense(bytes, _) = piece
            && !compresses_well(bytes)
        {
            out.unsigned(2 * shard + 1);
            out.bytes(bytes);
        } else if piece.count() > 0 {
            portable.clear();
            convert::write_portable(shard, piece, &mut portable);
            out.unsigned(2 * shard);
            out.bytes(&portable);
        }
    }
    Ok(())
}

/// A set that is read once, from its first shard to its last.
#[derive(Clone, Copy)]
pub enum Set<'a> {
    Stored(Operand<'a>),
    /// What [`pack`] wrote, or so it is claimed.
    Packed(&'a [u8]),
}

/// A piece that is decoded only when it is used, so that many can wait in little memory.
#[derive(Clone, Copy)]
pub(super) enum Unread<'a> {
    Ready(Piece<'a>),
    Portable(&'a [u8]),
}

pub(super) enum Cursor<'a> {
    Stored(Box<dyn Iterator<Item = (u64, Piece<'a>)> + 'a>),
    Packed { unread: &'a [u8], previous: Option<u64> },
}

impl<'a> Set<'a> {
    pub(super) fn cursor(self) -> Cursor<'a> {
        match self {
            Self::Stored(operand) => Cursor::Stored(operand.pieces(0)),
            Self::Packed(unread) => Cursor::Packed { unread, previous: None },
        }
    }
}

impl<'a> Cursor<'a> {
    /// The next shard that has a piece.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<(u64, Unread<'a>)>, DecodeError> {
        match self {
            Self::Stored(pieces) => Ok(pieces.next().map(|(shard, it)| (shard, Unread::Ready(it)))),
            Self::Packed { unread: [], .. } => Ok(None),
            Self::Packed { unread, previous } => {
                let (tag, content) = (unread.unsigned()?, borrow_bytes(unread)?);
                let shard = tag / 2;
                require_next_shard(shard, previous.replace(shard))?;
                if tag % 2 == 0 {
                    return Ok(Some((shard, Unread::Portable(content))));
                }
                require(content.len() <= SHARD_BYTES, "a shard is too long")?;
                Ok(Some((shard, Unread::Ready(Piece::dense(content)))))
            }
        }
    }
}

impl<'a> Unread<'a> {
    /// If it must be decoded, that goes into `decoded`.
    #[inline]
    pub fn read(
        self,
        shard: u64,
        decoded: &'a mut RoaringBitmap,
    ) -> Result<Piece<'a>, DecodeError> {
        match self {
            Self::Ready(piece) => Ok(piece),
            Self::Portable(portable) => {
                *decoded = read_sparse(shard, portable)?;
                Ok(Piece::Sparse(decoded))
            }
        }
    }
}
