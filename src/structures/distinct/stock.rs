//! Redis's own HyperLogLog strings, as `PFADD` writes them.
//!
//! ```text
//! | "HYLL" | 0 dense, 1 sparse | 3 zeros | 8 bytes: cached count | registers |
//! ```

use super::Counter;
use super::registers::{Registers, highest_rank, of_rank};

pub const STOCK_PRECISION: u8 = 14;

const REGISTERS: usize = 1 << STOCK_PRECISION;
const MAX_RANK: u8 = 65 - STOCK_PRECISION;

/// The header of a dense string whose cached count is marked as stale.
const DENSE_HEADER: &[u8; 16] = b"HYLL\0\0\0\0\0\0\0\0\0\0\0\x80";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum StockError {
    #[error("WRONGTYPE Key is not a valid HyperLogLog string value.")]
    NotACounter,
    #[error("INVALIDOBJ Corrupted HLL object detected")]
    Corrupt,
    #[error(
        "ERR a counter of precision {0} cannot be exported: a PF string needs {STOCK_PRECISION}"
    )]
    TooCoarse(u8),
}

impl Counter {
    pub fn from_stock(string: &[u8]) -> Result<Self, StockError> {
        let mut ranks = match string.split_first_chunk::<16>() {
            Some(([b'H', b'Y', b'L', b'L', 0, ..], body)) if body.len() == REGISTERS * 6 / 8 => {
                read_dense(body)
            }
            Some(([b'H', b'Y', b'L', b'L', 1, ..], body)) => {
                read_sparse(body).ok_or(StockError::Corrupt)?
            }
            _ => return Err(StockError::NotACounter),
        };
        match ranks.iter().copied().fold(0, u8::max) {
            0 => Ok(Self::default()),
            1..=MAX_RANK => {
                ranks.iter_mut().for_each(|rank| *rank = of_rank(*rank));
                Ok(Self::estimated(Registers::from_bytes(ranks, false)))
            }
            _ => Err(StockError::Corrupt),
        }
    }

    pub fn to_stock(&self) -> Result<Vec<u8>, StockError> {
        if self.precision() < STOCK_PRECISION {
            return Err(StockError::TooCoarse(self.precision()));
        }
        let mut string = DENSE_HEADER.to_vec();
        for four in self.registers_at(STOCK_PRECISION).as_bytes().as_chunks::<4>().0 {
            let packed = four
                .iter()
                .rfold(0, |packed, &register| packed << 6 | u32::from(highest_rank(register)));
            string.extend(&packed.to_le_bytes()[..3]);
        }
        Ok(string)
    }
}

/// Six bits a register, lowest bit first.
fn read_dense(body: &[u8]) -> Vec<u8> {
    let spread = |&[low, middle, high]: &[u8; 3]| {
        let packed = u32::from_le_bytes([low, middle, high, 0]);
        (packed & 0x3f | packed << 2 & 0x3f00 | packed << 4 & 0x3f_0000 | packed << 6 & 0x3f00_0000)
            .to_le_bytes()
    };
    body.as_chunks().0.iter().map(spread).collect::<Vec<_>>().into_flattened()
}

/// Runs: `00nnnnnn` and `01nnnnnn nnnnnnnn` of n + 1 zeros, `1vvvvvnn` of n + 1 times v + 1.
fn read_sparse(body: &[u8]) -> Option<Vec<u8>> {
    let mut registers = vec![0; REGISTERS];
    let (mut unread, mut codes) = (&mut registers[..], body.iter());
    while let Some(&code) = codes.next() {
        match code >> 6 {
            0 => _ = unread.split_off_mut(..usize::from(code) + 1)?,
            1 => {
                _ = unread.split_off_mut(
                    ..usize::from(u16::from_be_bytes([code & 0x3f, *codes.next()?])) + 1,
                )?
            }
            _ => unread.split_off_mut(..usize::from(code & 3) + 1)?.fill((code >> 2 & 0x1f) + 1),
        }
    }
    unread.is_empty().then_some(registers)
}
