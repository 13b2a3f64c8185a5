//! Standard geohashes: longitude and latitude halved in turn, five bits to a character.

use super::grid::{deinterleave, interleave};
use super::sphere::Position;
use arrayvec::ArrayVec;

pub const MAX_CHARS: usize = 12;
const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";

/// The columns, and the rows, of the longest hashes.
const STEPS: u32 = 1 << 30;

/// A rectangle, by the column and the row of its south-west corner.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Geohash {
    column: u32,
    row: u32,
    chars: usize,
}

impl Geohash {
    /// `chars` is from 1 to [`MAX_CHARS`].
    pub fn containing(position: Position, chars: usize) -> Self {
        let (width, height) = size(chars);
        let step = |degrees: f64, edge: f64| {
            let step = (((degrees + edge) / (2.0 * edge) * STEPS as f64) as u32).min(STEPS - 1);
            // The sum may have been rounded up onto a border.
            step - u32::from(degrees < to_degrees(step as f64, edge))
        };
        let (column, row) = (step(position.lon, 180.0), step(position.lat, 90.0));
        Self { column: column - column % width, row: row - row % height, chars }
    }

    /// Takes either letter case.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let chars = Some(text.len()).filter(|chars| (1..=MAX_CHARS).contains(chars))?;
        let bits = text.iter().try_fold(0, |bits, char| {
            Some(bits << 5 | memchr::memchr(char.to_ascii_lowercase(), ALPHABET)? as u64)
        })?;
        let (column, row) = deinterleave(bits << (5 * (MAX_CHARS - chars)));
        Some(Self { column, row, chars })
    }

    pub fn text(self) -> ArrayVec<u8, MAX_CHARS> {
        let bits = interleave(self.column, self.row);
        let char = |index| ALPHABET[(bits >> (5 * (MAX_CHARS - 1 - index)) & 31) as usize];
        let mut text = ArrayVec::from(std::array::from_fn(char));
        text.truncate(self.chars);
        text
    }

    /// The centre, the south-west corner and the north-east corner.
    pub fn centre_and_corners(self) -> [Position; 3] {
        let (width, height) = size(self.chars);
        [0.5, 0.0, 1.0].map(|part| Position {
            lon: to_degrees(self.column as f64 + part * width as f64, 180.0),
            lat: to_degrees(self.row as f64 + part * height as f64, 90.0),
        })
    }

    /// Clockwise from the north. There is none beyond a pole.
    pub fn neighbours(self) -> [Option<Self>; 8] {
        let (width, height) = size(self.chars);
        [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)].map(
            |(east, north)| {
                let column = self.column.wrapping_add_signed(east * width as i32) % STEPS;
                let row = self.row.wrapping_add_signed(north * height as i32);
                (row < STEPS).then_some(Self { column, row, ..self })
            },
        )
    }
}

/// What `GEOHASH` answers: ten characters and a zero, with longitude 180 taken as -180.
pub fn stock_text(position: Position) -> ArrayVec<u8, MAX_CHARS> {
    let lon = if position.lon == 180.0 { -180.0 } else { position.lon };
    let mut text = Geohash::containing(Position { lon, ..position }, 10).text();
    text.push(b'0');
    text
}

/// The columns and the rows that a hash of this length spans.
fn size(chars: usize) -> (u32, u32) {
    (STEPS >> (5 * chars).div_ceil(2), STEPS >> (5 * chars / 2))
}

fn to_degrees(step: f64, edge: f64) -> f64 {
    step / STEPS as f64 * (2.0 * edge) - edge
}
