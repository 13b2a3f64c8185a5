//! A set as RDB fields. Each field takes the server a while, so a few ids go in one; that depends
//! on the ids, not on the form in which they are held.

use super::set::{MOST_LISTED, has_runs, suit_a_list};
use super::shards::Shards;
use super::{Bitmap, Operand, Piece, convert, id_in, read_sparse, require_next_shard};
use base::batch::Short;
use base::memory::{Defragmenter, spilled_footprint};
use base::stored::{DecodeError, Reader, Stored, Writer, require};

/// The number of bytes in the last of the ascending ids, then that many of each.
fn write_list(ids: &[u64], out: &mut impl Writer) {
    let width = ids.last().and_then(|last| last.checked_ilog2()).unwrap_or(0) as usize / 8 + 1;
    let mut list = Short::<u8, 64>::with_capacity(1 + width * ids.len());
    list.push(width as u8);
    ids.iter().for_each(|id| list.extend_from_slice(&id.to_le_bytes()[..width]));
    out.bytes(&list);
}

fn read_list(width: usize, list: &[u8]) -> Result<Bitmap, DecodeError> {
    let is_whole = (1..=8).contains(&width) && list.len().is_multiple_of(width);
    require(is_whole && list.len() <= width * MOST_LISTED, "a list of ids has the wrong length")?;
    let read = |id: &[u8]| id.iter().rfold(0, |id, &byte| id << 8 | u64::from(byte));
    let ids: Short<_> = list.chunks_exact(width).map(read).collect();
    require(ids.is_sorted_by(|left, right| left < right), "the ids are out of order")?;
    Ok(Bitmap::of_ascending(&ids))
}

/// Whether they are saved as a list, which has no way to tell which ids are kept as runs.
fn are_few(shards: &Shards) -> bool {
    let (mut count, mut ends) = (0, None);
    for (shard, piece) in shards.pieces_from(0) {
        let Piece::Sparse(ids) = piece else { return false };
        count += ids.len();
        if count > MOST_LISTED as u64 || has_runs(ids) {
            return false;
        }
        let id = id_in(shard, ids.min().unwrap_or(0));
        ends = Some((ends.map_or(id, |(first, _)| first), id));
    }
    ends.is_none_or(|(first, last)| suit_a_list(count, first, last))
}

impl Stored for Bitmap {
    const VERSION: u16 = 2;

    fn encode(&self, out: &mut impl Writer) {
        let shards = match self {
            Self::Listed(ids) => return write_list(ids, out),
            Self::Sharded(shards) if are_few(shards) => {
                return write_list(&Operand::Compressed(self).page(0, MOST_LISTED), out);
            }
            Self::Sharded(shards) => shards,
        };
        out.bytes(&[]);
        out.unsigned(shards.pieces_from(0).count() as u64);
        let mut portable = Vec::new();
        for (shard, piece) in shards.pieces_from(0) {
            portable.clear();
            convert::write_portable(shard, piece, &mut portable);
            out.unsigned(shard);
            out.bytes(&portable);
        }
    }

    fn decode(input: &mut impl Reader, version: u16) -> Result<Self, DecodeError> {
        if version >= 2
            && let [width, list @ ..] = &input.bytes()?[..]
        {
            return read_list(usize::from(*width), list);
        }
        let (mut bitmap, mut previous) = (Self::default(), None);
        for _ in 0..input.unsigned()? {
            let (shard, portable) = (input.unsigned()?, input.bytes()?);
            require_next_shard(shard, previous.replace(shard))?;
            bitmap.push_with(shard, || read_sparse(shard, &portable))?;
        }
        Ok(bitmap)
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Listed(ids) => spilled_footprint(ids),
            Self::Sharded(shards) => shards.bytes,
        }
    }

    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        if let Self::Listed(ids) = self {
            defragmenter.relocate_spilled(ids);
        }
    }
}
