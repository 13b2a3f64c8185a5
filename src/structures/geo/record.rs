//! The one form in which members are saved and changes are propagated.
//!
//! ```text
//! piece:   version (1) | record...
//! record:  cell (7) | deadline (6) | name length (2) | name
//! ```

use super::grid::Cell;
use crate::structures::batch::Short;
use crate::structures::stored::{DecodeError, TRUNCATED, require, take};

pub const MAX_NAME_BYTES: usize = u16::MAX as usize;

/// The deadline of a member that has no lifetime.
pub const NEVER: u64 = (1 << 48) - 1;

const VERSION: u8 = 1;
/// A piece ends with the record that takes it to this size.
const PIECE_BYTES: usize = 64 << 10;
const REMOVED: Packed = [0xff; _];

type Packed = [u8; 13];

/// Where a member is, and until when.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Placement {
    pub cell: Cell,
    /// The first Unix millisecond in which the member is gone; at most [`NEVER`].
    pub deadline: u64,
}

impl Placement {
    pub fn is_live(self, now_ms: u64) -> bool {
        now_ms < self.deadline
    }

    #[inline]
    fn pack(self) -> Packed {
        let bytes = (u128::from(self.deadline) << 56 | u128::from(self.cell.0)).to_le_bytes();
        std::array::from_fn(|index| bytes[index])
    }

    #[inline]
    fn unpack(packed: &Packed) -> Self {
        let word = |start| u64::from_le_bytes(std::array::from_fn(|index| packed[start + index]));
        Self { cell: Cell(word(0) << 8 >> 8), deadline: word(5) >> 16 }
    }
}

/// What has become of one member.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record<'a> {
    /// At most [`MAX_NAME_BYTES`] long.
    pub name: &'a [u8],
    /// `None` if it has been removed.
    pub placement: Option<Placement>,
}

impl<'a> Record<'a> {
    pub fn removal(name: &'a [u8]) -> Self {
        Self { name, placement: None }
    }

    /// Where it stands among those of a saved index.
    pub(super) fn order(&self) -> (Option<Cell>, &'a [u8]) {
        (self.placement.map(|placement| placement.cell), self.name)
    }
}

/// Passes `records` to `send` in pieces.
pub fn pack<'a>(records: impl Iterator<Item = Record<'a>>, mut send: impl FnMut(&[u8])) {
    let mut piece = Vec::with_capacity(1024);
    piece.push(VERSION);
    for Record { name, placement } in records {
        piece.extend(placement.map_or(REMOVED, Placement::pack));
        piece.extend((name.len() as u16).to_le_bytes());
        piece.extend(name);
        if piece.len() >= PIECE_BYTES {
            send(&piece);
            piece.truncate(1);
        }
    }
    if piece.len() > 1 {
        send(&piece);
    }
}

/// Reads an untrusted piece.
pub fn unpack<'a>(mut piece: &'a [u8], records: &mut Short<Record<'a>>) -> Result<(), DecodeError> {
    require(take(&mut piece)? == [VERSION], "its records have an unknown version")?;
    require(!piece.is_empty(), "a piece has no records")?;
    while !piece.is_empty() {
        let packed = take(&mut piece)?;
        let placement = (packed != REMOVED).then(|| Placement::unpack(&packed));
        let on_grid =
            placement.is_none_or(|placement| Cell::from_number(placement.cell.0).is_some());
        require(on_grid, "a position is off the grid")?;
        let len = u16::from_le_bytes(take(&mut piece)?);
        records.push(Record { name: piece.split_off(..len.into()).ok_or(TRUNCATED)?, placement });
    }
    Ok(())
}
