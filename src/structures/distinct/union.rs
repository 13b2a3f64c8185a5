//! The union of any number of counters, at the lowest of their precisions.

use super::registers::Registers;
use super::tokens::{self, Tokens};
use super::{Counter, PRECISIONS};

/// The result does not depend on the order of the operands.
pub struct Union {
    precision: Option<u8>,
    state: State,
}

enum State {
    Exact(Tokens),
    /// One sketch and nothing else, whose running estimate therefore still holds.
    Lone(Registers, f64),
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
        let lowered = |registers: Registers| {
            if registers.precision() == precision { registers } else { registers.folded(precision) }
        };

        self.state =
            match (std::mem::replace(&mut self.state, State::Exact(Tokens::default())), counter) {
                (State::Exact(mut mine), Counter::Exact { tokens, .. }) => {
                    mine.absorb(tokens);
                    if mine.len() <= tokens::limit(precision) {
                        State::Exact(mine)
                    } else {
                        State::Mixed(Registers::from_hashes(precision, mine.hashes()))
                    }
                }
                (State::Exact(mine), Counter::Sketch(sketch)) if mine.len() == 0 => State::Lone(
                    counter.registers_at(precision).into_owned(),
                    sketch.running.estimate,
                ),
                (State::Exact(mine), Counter::Sketch(_)) => {
                    let mut registers = counter.registers_at(precision).into_owned();
                    registers.extend(mine.hashes());
                    State::Mixed(registers)
                }
                (State::Lone(mine, estimate), Counter::Exact { tokens, .. })
                    if tokens.len() == 0 =>
                {
                    State::Lone(lowered(mine), estimate)
                }
                (State::Lone(mine, _) | State::Mixed(mine), _) => {
                    let mut mine = lowered(mine);
                    match counter {
                        Counter::Exact { tokens, .. } => mine.extend(tokens.hashes()),
                        Counter::Sketch(_) => mine.absorb(&counter.registers_at(precision)),
                    }
                    State::Mixed(mine)
                }
            };
    }

    /// `None` if no counter went into it.
    pub fn finish(self) -> Option<Counter> {
        let precision = self.precision?;
        Some(match self.state {
            State::Exact(mut tokens) => {
                tokens.0.shrink_to_fit();
                Counter::Exact { precision, tokens }
            }
            State::Lone(registers, estimate) => Counter::sketch(registers, estimate),
            State::Mixed(registers) => Counter::estimated(registers),
        })
    }
}
