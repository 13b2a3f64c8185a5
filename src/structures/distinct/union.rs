//! The union of any number of counters, at the lowest of their precisions.
//!
//! The estimate from the united registers may well be lower than a part's running estimate. So a
//! union has the count of its largest part if the others add nothing to that, and otherwise at
//! least that count. What they add depends on the final precision, so the largest part is kept
//! aside until the end, or until it is sure to be exceeded.
//!
//! ```text
//! on the wire   | version | 0, or 1 and the candidate as stored | 0, or 1 and the others |
//! the others    | the highest count | 1 if a sketch had it | as stored, without an estimate |
//! ```

use super::registers::Registers;
use super::{Counter, PRECISIONS, Start, tokens};
use base::stored::{DecodeError, Reader, Stored, Writer, require};
use std::borrow::Cow;
use std::cmp::{Ordering, Reverse};

const WIRE_VERSION: u64 = 1;

/// The result depends neither on the order of the operands, nor on which were united beforehand.
#[derive(Default)]
pub struct Union<'a> {
    /// A part that may turn out to be the largest, and to hold all the others.
    candidate: Option<Cow<'a, Counter>>,
    /// The other parts, united. Its own count is never asked for.
    others: Option<Counter>,
    /// Of the largest of those.
    others_size: Size,
}

/// What is remembered of a part that is not the candidate.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    count: u64,
    is_sketch: bool,
}

impl Size {
    fn of(part: &Counter) -> Self {
        Self { count: part.count(), is_sketch: matches!(part, Counter::Sketch(_)) }
    }
}

impl<'a> Union<'a> {
    pub fn absorb(&mut self, part: Cow<'a, Counter>) {
        // Asked before any copy is made, so that a stored part remembers its count.
        let size = Size::of(&part);
        let is_beaten = |old: &mut Cow<Counter>| exceeds(&part, old) || is_larger(&part, old);
        if let Some(beaten) = self.candidate.take_if(is_beaten) {
            self.absorb_other(Size::of(&beaten), beaten);
        }
        let is_candidate = self.candidate.is_none()
            && size >= self.others_size
            && !self.others.as_ref().is_some_and(|others| exceeds(others, &part));
        if is_candidate {
            self.candidate = Some(part);
        } else {
            self.absorb_other(size, part);
        }
    }

    fn absorb_other(&mut self, size: Size, part: Cow<Counter>) {
        self.others_size = self.others_size.max(size);
        match &mut self.others {
            Some(others) => unite(others, &part),
            None => self.others = Some(part.into_owned()),
        }
    }

    /// `None` if no counter went into it.
    pub fn finish(self) -> Option<Counter> {
        let Some(others) = self.others else { return self.candidate.map(Cow::into_owned) };
        let Some(candidate) = self.candidate else {
            let Counter::Sketch(mut sketch) = others else { return Some(others) };
            sketch.restart(Start::AtLeast(self.others_size.count));
            return Some(Counter::Sketch(sketch));
        };
        let precision = others.precision().min(candidate.precision());
        if let (Counter::Exact { tokens, .. }, Counter::Exact { tokens: more, .. }) =
            (&others, &*candidate)
            && let mut tokens = tokens.united(more)
            && tokens.len() <= tokens::limit(precision)
        {
            tokens.0.shrink_to_fit();
            return Some(Counter::Exact { precision, tokens });
        }
        let mut registers = into_registers(others, precision);
        let of_candidate = candidate.registers_at(precision);
        registers.absorb(&of_candidate);
        let start = if Size::of(&candidate) < self.others_size {
            Start::AtLeast(self.others_size.count)
        } else {
            Start::of_union(&candidate, registers.is_no_more_than(&of_candidate))
        };
        Some(Counter::starting(registers, start))
    }

    /// Writes what [`Self::absorb_encoded`] reads, in the flat encoding.
    pub fn encode(&self, out: &mut impl Writer) {
        out.unsigned(WIRE_VERSION);
        out.unsigned(self.candidate.is_some().into());
        if let Some(candidate) = &self.candidate {
            candidate.encode(out);
        }
        out.unsigned(self.others.is_some().into());
        if let Some(others) = &self.others {
            out.unsigned(self.others_size.count);
            out.unsigned(self.others_size.is_sketch.into());
            others.encode_state(out);
        }
    }

    /// As absorbing each operand of the encoded union. The bytes are untrusted; an error changes
    /// nothing.
    pub fn absorb_encoded(&mut self, mut bytes: &[u8]) -> Result<(), DecodeError> {
        let (input, mut candidate, mut others) = (&mut bytes, None, None);
        require(input.unsigned()? == WIRE_VERSION, "a union has an unknown version")?;
        if read_flag(input)? {
            candidate = Some(Counter::decode(input, Counter::VERSION)?);
        }
        if read_flag(input)? {
            let size = Size { count: input.unsigned()?, is_sketch: read_flag(input)? };
            others = Some((size, Counter::decode_state(input)?));
        }
        require(input.is_empty(), "a union has bytes after its end")?;
        if let Some((size, others)) = others {
            self.absorb_other(size, Cow::Owned(others));
        }
        if let Some(candidate) = candidate {
            self.absorb(Cow::Owned(candidate));
        }
        Ok(())
    }
}

fn read_flag(input: &mut impl Reader) -> Result<bool, DecodeError> {
    let flag = input.unsigned()?;
    require(flag <= 1, "a union has a malformed flag")?;
    Ok(flag == 1)
}

/// Whether a glance shows that `a` adds to `b` at every precision. Only sketches are looked at.
fn exceeds(a: &Counter, b: &Counter) -> bool {
    matches!((a, b), (Counter::Sketch(a), Counter::Sketch(b)) if a.registers.plainly_exceed(&b.registers))
}

/// A total order, by count first. Of equal counts, a union comes after each of its parts, so that
/// merging them into it again changes nothing.
pub fn is_larger(a: &Counter, b: &Counter) -> bool {
    Size::of(a).cmp(&Size::of(b)).then_with(|| break_tie(a, b)).is_gt()
}

fn break_tie(a: &Counter, b: &Counter) -> Ordering {
    let by_precision = Reverse(a.precision()).cmp(&Reverse(b.precision()));
    match (a, b) {
        (Counter::Sketch(a), Counter::Sketch(b)) if a.registers == b.registers => {
            a.estimate().total_cmp(&b.estimate())
        }
        (Counter::Sketch(a), Counter::Sketch(b)) => {
            // By this, a sketch that holds all the others comes after any that was exceeded, whose
            // registers therefore need not be kept.
            let [coarse_a, coarse_b] = [a, b].map(|sketch| {
                let mut coarsest = sketch.registers.folded(*PRECISIONS.start());
                coarsest.forget_history();
                coarsest.bytes
            });
            let (a, b) = (&a.registers, &b.registers);
            let by_grade = b.has_history().cmp(&a.has_history());
            coarse_a.cmp(&coarse_b).then(by_precision).then(by_grade).then(a.bytes.cmp(&b.bytes))
        }
        (Counter::Exact { tokens: a, .. }, Counter::Exact { tokens: b, .. }) => {
            by_precision.then_with(|| a.0.cmp(&b.0))
        }
        _ => unreachable!("equal sizes have the same form"),
    }
}

/// Gives `all` the state that the items of both would make, and leaves its count meaningless.
fn unite(all: &mut Counter, part: &Counter) {
    let lowest = all.precision().min(part.precision());
    match (&mut *all, part) {
        (Counter::Exact { precision, tokens }, Counter::Exact { tokens: more, .. }) => {
            *precision = lowest;
            *tokens = tokens.united(more);
            if tokens.len() > tokens::limit(lowest) {
                *all = Counter::estimated(Registers::from_hashes(lowest, tokens.hashes()));
            }
        }
        (Counter::Sketch(sketch), _) if sketch.registers.precision() == lowest => match part {
            Counter::Exact { tokens, .. } => sketch.registers.extend(tokens.hashes()),
            Counter::Sketch(_) => sketch.registers.absorb(&part.registers_at(lowest)),
        },
        _ => {
            *all = Counter::estimated(all.registers_at(lowest).into_owned());
            unite(all, part);
        }
    }
}

fn into_registers(counter: Counter, precision: u8) -> Registers {
    match counter {
        Counter::Sketch(sketch) if sketch.registers.precision() == precision => sketch.registers,
        _ => counter.registers_at(precision).into_owned(),
    }
}
