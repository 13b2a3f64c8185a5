//! Redis's own HyperLogLog strings, as `PFADD` writes them.
//!
//! ```text
//! | "HYLL" | 0 dense, 1 sparse | 3 zeros | 8 bytes: cached count | registers |
//! ```

use super::registers::{Registers, highest_rank, of_rank};
use super::{Counter, Start};
use base::simd;
use fearless_simd::dispatch;

pub const STOCK_PRECISION: u8 = 14;

const REGISTERS: usize = 1 << STOCK_PRECISION;
const DENSE_BYTES: usize = REGISTERS * 6 / 8;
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

enum Encoding {
    Dense,
    Sparse,
}

/// The encoding, the cached count unless it is stale, and the registers.
fn split(string: &[u8]) -> Result<(Encoding, Option<u64>, &[u8]), StockError> {
    let (header, body) = string.split_first_chunk::<16>().ok_or(StockError::NotACounter)?;
    let encoding = match header {
        [b'H', b'Y', b'L', b'L', 0, ..] if body.len() == DENSE_BYTES => Encoding::Dense,
        [b'H', b'Y', b'L', b'L', 1, ..] => Encoding::Sparse,
        _ => return Err(StockError::NotACounter),
    };
    Ok((encoding, i64::from_le_bytes(header.as_chunks().0[1]).try_into().ok(), body))
}

/// What `PFCOUNT` would say, which believes the count that it cached.
pub fn stock_count(string: &[u8]) -> Result<u64, StockError> {
    split(string)?.1.map_or_else(|| Ok(Counter::from_stock(string)?.count()), Ok)
}

impl Counter {
    /// Its count is that of [`stock_count`].
    pub fn from_stock(string: &[u8]) -> Result<Self, StockError> {
        let (encoding, cached, body) = split(string)?;
        let mut ranks = match encoding {
            Encoding::Dense => read_dense(body),
            Encoding::Sparse => read_sparse(body).ok_or(StockError::Corrupt)?,
        };
        match dispatch!(simd::level(), _ => ranks.iter().copied().fold(0, u8::max)) {
            0 if cached.unwrap_or(0) == 0 => Ok(Self::default()),
            0..=MAX_RANK => {
                dispatch!(simd::level(), _ => ranks.iter_mut().for_each(|rank| *rank = of_rank(*rank)));
                let registers = Registers::from_bytes(ranks, false);
                Ok(match cached {
                    Some(count) => Self::starting(registers, Start::Cached(count)),
                    None => Self::estimated(registers),
                })
            }
            _ => Err(StockError::Corrupt),
        }
    }

    pub fn to_stock(&self) -> Result<Vec<u8>, StockError> {
        if self.precision() < STOCK_PRECISION {
            return Err(StockError::TooCoarse(self.precision()));
        }
        let mut string = DENSE_HEADER.to_vec();
        string.resize(DENSE_HEADER.len() + DENSE_BYTES, 0);
        let registers = self.registers_at(STOCK_PRECISION);
        let pairs = string[DENSE_HEADER.len()..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(registers.as_bytes().as_chunks().0);
        dispatch!(simd::level(), _ => pairs.for_each(|(packed, four): (&mut [u8; 3], &[u8; 4])| {
            let [a, b, c, d] = four.map(highest_rank);
            *packed = [a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2];
        }));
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
    let mut ranks = vec![0; REGISTERS];
    let pairs = ranks.as_chunks_mut().0.iter_mut().zip(body.as_chunks().0);
    dispatch!(simd::level(), _ => pairs.for_each(|(four, packed)| *four = spread(packed)));
    ranks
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
