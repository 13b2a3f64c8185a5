//! A piece that is kept, in a stored set or in one that came from another node.

use super::{Piece, convert};
use roaring::RoaringBitmap;
use std::ops::Deref;

#[derive(Debug, Clone)]
pub enum Held<Bytes = Box<[u8]>> {
    /// With its count, if that is known.
    Dense(Bytes, Option<u32>),
    Sparse(RoaringBitmap),
}

impl<Bytes: Deref<Target = [u8]>> Held<Bytes> {
    #[inline]
    pub fn piece(&self) -> Piece<'_> {
        match self {
            Self::Dense(bytes, count) => Piece::Dense(bytes, *count),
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
