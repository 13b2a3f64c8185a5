//! Our RDB fields and chunks, which `docs/formats.md` lists.

use super::ageing::{GENERATIONS, MAX_WINDOW_SECONDS, Window};
use super::blocked::{self, LINE_BYTES};
use super::blocked_size::MIN_ERROR_RATE;
use super::layer::Shape;
use super::layers::Layers;
use super::{Filter, Layer, Layout, MAX_ERROR_RATE, MAX_EXPANSION, MAX_LAYERS};
use crate::structures::batch::Short;
use crate::structures::chunked::{CHUNK_BYTES, Chunk, ChunkError, Chunked};
use crate::structures::memory::{self, Budget, Defragmenter, Unlimited};
use crate::structures::stored::{DecodeError, Reader, Stored, Writer, require};
use std::ops::Range;

/// A filter in the blocked layout.
#[derive(Clone)]
pub struct BlockedFilter(pub Filter);

/// A filter without layers; and those without their arrays, but with the arrays' lengths.
struct Outline(Filter, Short<(Layer, usize), 1>);

fn write_outline(filter: &Filter, out: &mut impl Writer) {
    out.double(filter.error_rate);
    out.unsigned(filter.expansion.into());
    out.unsigned(filter.window_seconds().unwrap_or(0));
    match &filter.window {
        None => out.unsigned(filter.layers.len() as u64),
        Some(window) => {
            out.unsigned(window.capacity);
            out.unsigned(window.epoch);
            window.generations.iter().for_each(|&layers| out.unsigned(layers.into()));
        }
    }
    for layer in filter.layers.iter() {
        let Shape::Blocked(shape) = layer.shape else {
            unreachable!("a blocked filter has blocked layers")
        };
        out.double(layer.error_rate);
        for field in [
            layer.capacity,
            layer.items,
            shape.lines.into(),
            shape.lanes.into(),
            layer.bytes() as u64,
        ] {
            out.unsigned(field);
        }
    }
}

fn read_outline(input: &mut impl Reader) -> Result<Outline, DecodeError> {
    let (error_rate, expansion, seconds) = (input.double()?, input.narrow()?, input.unsigned()?);
    require(
        (MIN_ERROR_RATE..=MAX_ERROR_RATE).contains(&error_rate),
        "the error rate is out of range",
    )?;
    require(expansion <= MAX_EXPANSION, "the expansion is too large")?;
    let window = (seconds > 0).then(|| read_window(input, seconds)).transpose()?;
    let count = match &window {
        Some(window) => window.generations.iter().map(|&layers| usize::from(layers)).sum(),
        None => {
            let (count, most) = (input.narrow()?, if expansion == 0 { 1 } else { MAX_LAYERS });
            require((1..=most).contains(&count), "the number of layers is out of range")
                .map(|()| count)?
        }
    };
    let layers = (0..count).map(|_| read_layer(input)).collect::<Result<_, _>>()?;
    Ok(Outline(
        Filter {
            layout: Layout::Blocked,
            error_rate,
            expansion,
            layers: Layers::default(),
            window,
        },
        layers,
    ))
}

fn read_window(input: &mut impl Reader, seconds: u64) -> Result<Box<Window>, DecodeError> {
    let mut window = Window {
        seconds,
        capacity: input.unsigned()?,
        epoch: input.unsigned()?,
        generations: [0; GENERATIONS],
    };
    require(seconds <= MAX_WINDOW_SECONDS, "the window is too long")?;
    require(
        (1..=Layout::Blocked.max_capacity()).contains(&window.capacity),
        "the capacity is out of range",
    )?;
    for layers in &mut window.generations {
        *layers = input.narrow()?;
        require(usize::from(*layers) <= MAX_LAYERS, "the number of layers is out of range")?;
    }
    Ok(Box::new(window))
}

fn read_layer(input: &mut impl Reader) -> Result<(Layer, usize), DecodeError> {
    let (error_rate, capacity, items) = (input.double()?, input.unsigned()?, input.unsigned()?);
    let (shape, bytes): (_, usize) =
        (blocked::Shape { lines: input.narrow()?, lanes: input.narrow()? }, input.narrow()?);
    require(0.0 < error_rate && error_rate <= MAX_ERROR_RATE, "an error rate is out of range")?;
    require(shape.lines > 0 && [4, 8].contains(&shape.lanes), "a layer has an unknown shape")?;
    require(
        bytes > 0 && bytes.is_multiple_of(usize::from(shape.lines) * LINE_BYTES),
        "an array has the wrong length",
    )?;
    require(
        capacity > 0 && capacity.max(items) / 8 <= bytes as u64,
        "a layer has more items than bits",
    )?;
    Ok((
        Layer { bits: Box::default(), shape: Shape::Blocked(shape), capacity, items, error_rate },
        bytes,
    ))
}

impl Outline {
    fn with_arrays<E>(
        self,
        mut array: impl FnMut(usize) -> Result<Vec<u8>, E>,
    ) -> Result<BlockedFilter, E> {
        let layers =
            self.1.into_iter().map(|(layer, len)| Ok(Layer { bits: array(len)?.into(), ..layer }));
        Ok(BlockedFilter(Filter { layers: layers.collect::<Result<_, E>>()?, ..self.0 }))
    }
}

impl Stored for BlockedFilter {
    const VERSION: u16 = 1;

    fn encode(&self, out: &mut impl Writer) {
        write_outline(&self.0, out);
        self.arrays().for_each(|array| out.array(array));
    }

    fn decode(input: &mut impl Reader, _version: u16) -> Result<Self, DecodeError> {
        read_outline(input)?.with_arrays(|len| input.array(len))
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    fn defragment(&mut self, defragmenter: &mut impl Defragmenter) {
        self.0.layers.defragment(defragmenter);
    }
}

/// A dump covers the layers that there were at its start, so the filter may grow meanwhile.
#[derive(Clone, Copy)]
struct Cursor {
    /// 20 bits that tell those layers from others.
    tag: u64,
    /// 14 bits.
    layers: usize,
    /// 18 bits: the chunk's number. The header is 0.
    chunk: usize,
}

/// Sets our cursors apart from RedisBloom's. They still fit in a double, for JavaScript and Lua.
const MARK: u64 = 1 << 52;

impl Cursor {
    fn parse(cursor: u64) -> Option<Self> {
        let field = |shift: u32, bits: u32| (cursor >> shift) & ((1 << bits) - 1);
        (cursor >> 52 == 1).then(|| Self {
            tag: field(32, 20),
            layers: field(18, 14) as usize,
            chunk: field(0, 18) as usize,
        })
    }

    fn number(self) -> u64 {
        MARK | self.tag << 32 | (self.layers as u64) << 18 | self.chunk as u64
    }
}

impl BlockedFilter {
    /// Sums up the sizes and the age of the first `layers` layers, if there are that many.
    fn tag(&self, layers: usize) -> Option<u64> {
        let mut summary = Vec::new();
        if let Some(window) = &self.0.window {
            let oldest =
                window.generations.iter().position(|&layers| layers > 0).filter(|_| layers > 0);
            summary.unsigned(
                oldest.map_or(0, |generation| window.epoch.wrapping_add(generation as u64)),
            );
        }
        self.0
            .layers
            .get(..layers)?
            .iter()
            .for_each(|layer| summary.unsigned(layer.bytes() as u64));
        Some(xxhash_rust::xxh3::xxh3_64(&summary) >> 44)
    }

    /// The layer and the range of its bytes that the cursor's chunk holds; `None` past the end.
    fn extent(&self, cursor: Cursor) -> Result<Option<(usize, Range<usize>)>, ChunkError> {
        if self.tag(cursor.layers) != Some(cursor.tag) {
            return Err(ChunkError::Stale);
        }
        let extents = self.arrays().take(cursor.layers).enumerate().flat_map(|(layer, array)| {
            (0..array.len())
                .step_by(CHUNK_BYTES)
                .map(move |start| (layer, start..array.len().min(start + CHUNK_BYTES)))
        });
        Ok(cursor.chunk.checked_sub(1).and_then(|index| { extents }.nth(index)))
    }
}

/// Each chunk starts with its layer's item count, as items may arrive after the header was made.
impl Chunked for BlockedFilter {
    fn arrays(&self) -> impl Iterator<Item = &[u8]> {
        self.0.layers.iter().map(|layer| &layer.bits[..])
    }

    fn arrays_mut(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.0.layers.iter_mut().map(|layer| &mut layer.bits[..])
    }

    fn header(&self) -> Chunk<'static> {
        let mut header = Vec::new();
        header.unsigned(Self::VERSION.into());
        write_outline(&self.0, &mut header);
        let layers = self.0.layers.len();
        Chunk::header(
            Cursor { tag: self.tag(layers).unwrap_or(0), layers, chunk: 0 }.number(),
            header,
        )
    }

    fn is_header(cursor: u64) -> bool {
        Cursor::parse(cursor).is_some_and(|cursor| cursor.chunk == 0)
    }

    fn from_header(mut header: &[u8], budget: &dyn Budget) -> Result<Self, ChunkError> {
        require(header.unsigned()? == u64::from(Self::VERSION), "the format is unknown")?;
        let outline = read_outline(&mut header)?;
        require(header.is_empty(), "there are bytes after the header")?;
        budget.admit(0, outline.1.iter().map(|(_, len)| *len).fold(0, usize::saturating_add))?;
        Ok(outline.with_arrays(|len| memory::zeroed(len, 0, &Unlimited))?)
    }

    fn chunk_after(&self, cursor: u64) -> Result<Option<Chunk<'_>>, ChunkError> {
        let cursor = Cursor::parse(cursor).ok_or(ChunkError::Stale)?;
        let next = Cursor { chunk: cursor.chunk + 1, ..cursor };
        Ok(self.extent(next)?.map(|(layer, range)| {
            let layer = &self.0.layers[layer];
            Chunk {
                cursor: next.number(),
                head: layer.items.to_le_bytes().into(),
                body: &layer.bits[range],
            }
        }))
    }

    fn locate<'c>(&self, cursor: u64, mut chunk: &'c [u8]) -> Result<(u64, &'c [u8]), ChunkError> {
        let cursor = Cursor::parse(cursor).ok_or(ChunkError::BadData)?;
        let (layer, range) =
            self.extent(cursor).or(Err(ChunkError::BadData))?.ok_or(ChunkError::BadOffset)?;
        let items = chunk.unsigned()?;
        require(chunk.len() == range.len(), "the chunk has the wrong length")?;
        require(
            items / 8 <= self.0.layers[layer].bytes() as u64,
            "a layer has more items than bits",
        )?;
        let before: usize = self.arrays().take(layer).map(<[u8]>::len).sum();
        Ok(((before + range.start) as u64, chunk))
    }

    fn absorb(&mut self, cursor: u64, mut chunk: &[u8]) {
        if let (Some(Ok(Some((layer, _)))), Ok(items)) =
            (Cursor::parse(cursor).map(|cursor| self.extent(cursor)), chunk.unsigned())
        {
            self.0.layers[layer].items = self.0.layers[layer].items.max(items);
        }
    }
}
