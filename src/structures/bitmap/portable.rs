//! Whole sets in other programs' formats.

use super::{
    Bitmap, Operand, Piece, SHARD_BITS, SHARD_BYTES, convert, half_of, shard_of, shard_start,
};
use base::memory::{self, Budget, OutOfMemory};
use base::stored::{Reader, take};
use roaring::RoaringBitmap;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The Roaring format specification's 32-bit format.
    Roaring32,
    /// Its portable 64-bit extension: a count, then each high half and a 32-bit bitmap.
    Roaring64,
    /// What `SETBIT` writes.
    String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("ERR id {0} does not fit in this format, whose ids end at 4294967295")]
    IdTooLarge(u64),
    #[error("ERR the blob is not a portable Roaring bitmap of this width: {0}")]
    Malformed(String),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl Operand<'_> {
    pub fn export(self, format: Format, budget: &dyn Budget) -> Result<Vec<u8>, FormatError> {
        if format != Format::Roaring64
            && let [id] = self.page(1 << 32, 1)[..]
        {
            return Err(FormatError::IdTooLarge(id));
        }
        if format == Format::String {
            return self.to_string_bitmap(budget);
        }
        // The bitmaps, and then their bytes.
        budget.admit(0, 2 * self.bytes())?;
        let mut halves = BTreeMap::<u32, RoaringBitmap>::new();
        for (shard, piece) in self.pieces(0) {
            let ids = convert::to_sparse(shard, piece);
            if !ids.is_empty() {
                *halves.entry(half_of(shard)).or_default() |= &*ids;
            }
        }
        let mut blob = Vec::with_capacity(
            8 + halves.values().map(|ids| 4 + ids.serialized_size()).sum::<usize>(),
        );
        if format == Format::Roaring32 {
            convert::write_sparse(halves.entry(0).or_default(), &mut blob);
        } else {
            blob.extend((halves.len() as u64).to_le_bytes());
            for (high, ids) in halves {
                blob.extend(high.to_le_bytes());
                convert::write_sparse(&ids, &mut blob);
            }
        }
        Ok(blob)
    }

    fn to_string_bitmap(self, budget: &dyn Budget) -> Result<Vec<u8>, FormatError> {
        let len = match self.pieces(0).last() {
            Some((_, Piece::Sparse(ids))) => ids.max().map_or(0, |id| id as usize / 8 + 1),
            Some((_, Piece::Listed(ids))) => ids.last().map_or(0, |&id| id as usize / 8 + 1),
            Some((shard, Piece::Dense(bytes, _))) => shard as usize * SHARD_BYTES + bytes.len(),
            None => 0,
        };
        let (mut string, mut scratch) = (memory::zeroed(len, 0, budget)?, Vec::new());
        for (shard, piece) in self.pieces(0) {
            let (bits, place) = (
                convert::to_dense(piece, &mut scratch),
                &mut string[shard as usize * SHARD_BYTES..],
            );
            let len = bits.len().min(place.len());
            place[..len].copy_from_slice(&bits[..len]);
        }
        Ok(string)
    }
}

fn malformed(cause: impl ToString) -> FormatError {
    FormatError::Malformed(cause.to_string())
}

impl Bitmap {
    pub fn import(
        format: Format,
        mut blob: &[u8],
        budget: &dyn Budget,
    ) -> Result<Self, FormatError> {
        let mut bitmap = Self::default();
        budget.admit(0, blob.len())?;
        match format {
            Format::String => {
                for (shard, piece) in Operand::String(std::mem::take(&mut blob)).pieces(0) {
                    bitmap.push(shard, piece, budget)?;
                }
            }
            Format::Roaring32 => bitmap.import_half(0, &mut blob, budget)?,
            Format::Roaring64 => {
                let ends_early = |_| malformed("it ends early");
                for _ in 0..blob.unsigned().map_err(ends_early)? {
                    let high = u32::from_le_bytes(take(&mut blob).map_err(ends_early)?);
                    bitmap.import_half(high, &mut blob, budget)?;
                }
            }
        }
        if blob.is_empty() { Ok(bitmap) } else { Err(malformed("there are bytes after its end")) }
    }

    /// Reads the 32-bit bitmap of the ids whose high half is `high`.
    fn import_half(
        &mut self,
        high: u32,
        blob: &mut &[u8],
        budget: &dyn Budget,
    ) -> Result<(), FormatError> {
        let ids = RoaringBitmap::deserialize_from(blob).map_err(malformed)?;
        let mut next = ids.min();
        while let Some(low) = next {
            let shard = shard_of(u64::from(high) << 32 | u64::from(low));
            if Operand::Compressed(self).piece(shard).is_some() {
                return Err(malformed("a high half is repeated"));
            }
            let (mut piece, last) =
                (RoaringBitmap::new(), shard_start(shard) + ((1 << SHARD_BITS) - 1));
            piece.insert_range(low..=last);
            piece &= &ids;
            self.push(shard, Piece::Sparse(&piece), budget)?;
            next = last.checked_add(1).and_then(|beyond| ids.range(beyond..).next());
        }
        Ok(())
    }
}
