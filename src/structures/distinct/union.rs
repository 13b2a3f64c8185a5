//! The union of any number of counters, at the lowest of their precisions.

use super::registers::Registers;
use super::tokens::{self, Tokens};
use super::{Counter, PRECISIONS, Sketch};

/// The result does not depend on the order of the operands.
pub struct Union {
    precision: Option<u8>,
    state: State,
}

enum State {
    Exact(Tokens),
    /// One sketch and nothing else, whose running estimate therefore still holds.
    Lone(Box<Sketch>),
    Mixed(Registers),
}

impl Default for Union {
    fn default() -> Self {
        Self { precision: None, state: State::Exact(Tokens::default()) }
    }
}

impl Union {
    pub fn absorb(&mut self, counter: &Counter) {
        let precision = self.precision.unwrap_or(*PRECISIONS.end()).min(counter.precision());
        self.precision = Some(precision);
        let mut mine =
            match (std::mem::replace(&mut self.state, State::Exact(Tokens::default())), counter) {
                (State::Exact(mut mine), Counter::Exact { tokens, .. }) => {
                    mine.absorb(tokens);
                    let fits = mine.len() <= tokens::limit(precision);
                    self.state = if fits {
                        State::Exact(mine)
                    } else {
                        State::Mixed(Registers::from_hashes(precision, mine.hashes()))
                    };
                    return;
                }
                (State::Exact(mine), Counter::Sketch(sketch)) if mine.len() == 0 => {
                    return self.state = State::Lone(sketch.clone());
                }
                (lone @ State::Lone(_), Counter::Exact { tokens, .. }) if tokens.len() == 0 => {
                    return self.state = lone;
                }
                (State::Exact(mine), _) => Registers::from_hashes(precision, mine.hashes()),
                (State::Lone(sketch), _) => sketch.registers,
                (State::Mixed(mine), _) => mine,
            };
        if mine.precision() > precision {
            mine = mine.folded(precision);
        }
        match counter {
            Counter::Exact { tokens, .. } => mine.extend(tokens.hashes()),
            Counter::Sketch(_) => mine.absorb(&counter.registers_at(precision)),
        }
        self.state = State::Mixed(mine);
    }

    /// `None` if no counter went into it.
    pub fn finish(self) -> Option<Counter> {
        let precision = self.precision?;
        Some(match self.state {
            State::Exact(mut tokens) => {
                tokens.0.shrink_to_fit();
                Counter::Exact { precision, tokens }
            }
            State::Lone(sketch) if sketch.registers.precision() == precision => {
                Counter::Sketch(sketch)
            }
            State::Lone(sketch) => {
                Counter::sketch(sketch.registers.folded(precision), sketch.running().estimate)
            }
            State::Mixed(registers) => Counter::estimated(registers),
        })
    }
}
