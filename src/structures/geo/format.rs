//! An index as RDB fields: the number of members, then their records.

use super::members::Id;
use super::{Builder, Index, Indexed, List, record};
use crate::structures::batch::Short;
use crate::structures::memory::{Defragmenter, allocation_size};
use crate::structures::stored::{DecodeError, Reader, Stored, Writer, require};

/// The defragmenter cannot be interrupted, so larger indexes are left as they lie.
const MAX_DEFRAGMENTED_BYTES: usize = 4 << 20;

impl Stored for Index {
    const VERSION: u16 = 1;

    fn encode(&self, out: &mut impl Writer) {
        out.unsigned(self.stored_len() as u64);
        record::pack(self.records(), |piece| out.bytes(piece));
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        let (mut builder, len) = (Builder::default(), input.narrow::<Id>()? as usize);
        require(len > 0, "an index is empty")?;
        while builder.count() < len {
            let (piece, mut records);
            (piece, records) = (input.bytes()?, Short::new());
            record::unpack(&piece, &mut records)?;
            require(
                builder.count() + records.len() <= len,
                "an index has more members than it says",
            )?;
            if records.len() == len
                && let Some(list) = List::of_sorted(&records)
            {
                return Ok(Self::Listed(list));
            }
            for record in &records {
                let placement =
                    record.placement.ok_or(DecodeError::Corrupt("a member has no position"))?;
                builder.push(record.name, placement);
            }
        }
        builder.finish()
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Listed(list) => list.heap_bytes(),
            Self::Indexed(indexed) => allocation_size(size_of::<Indexed>()) + indexed.heap_bytes(),
        }
    }

    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        match self {
            Self::Listed(list) => list.defragment(defragmenter),
            Self::Indexed(indexed) if indexed.heap_bytes() <= MAX_DEFRAGMENTED_BYTES => {
                defragmenter.relocate_box(indexed).defragment(defragmenter);
            }
            Self::Indexed(_) => (),
        }
    }
}
