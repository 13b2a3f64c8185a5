//! A piece that is kept in a stored set.

use super::{Piece, convert};
use roaring::RoaringBitmap;

#[derive(Debug, Clone)]
pub enum Held {
    /// With its count.
    Dense(Box<[u8]>, u32),
    Sparse(RoaringBitmap),
}

impl Held {
    #[inline]
    pub fn piece(&self) -> Piece<'_> {
        match self {
            Self::Dense(bytes, count) => Piece::Dense(bytes, Some(*count)),
            Self::Sparse(ids) => Piece::Sparse(ids),
        }
    }

    /// Its ids, for changing. That makes it compressed.
    #[inline]
    pub fn ids_mut(&mut self, shard: u64) -> &mut RoaringBitmap {
        if let Self::Dense(..) = self {
            *self = Self::Sparse(convert::to_sparse(shard, self.piece()).into_owned());
        }
        let Self::Sparse(ids) = self else { unreachable!() };
        ids
    }
}
