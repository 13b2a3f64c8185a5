//! What a node makes of its own operands, when a job asks for them.
//!
//! A request says whether reading counts as using a key. Then it has, for each part, a rule, a number
//! of keys and their names. The response has each part as a bytes field.

use super::operands::{Input, require_served};
use crate::cluster::{self, Account, Buffer, Charge, Message, Request, Service};
use base::batch::Short;
use base::stored::{Reader, borrow_bytes, require};
use host::{Db, DistinctKeys, Key, OwnedString, Result, task};

pub trait Combiner: 'static {
    /// Part of the protocol: changed rules or parts need a new number.
    const SERVICE: u64;

    fn weigh(key: &Key, _rule: u64) -> Weight {
        Weight { effort: key.value_bytes(), bytes: key.value_bytes() }
    }

    /// Writes the part that stands for all the batch's inputs.
    fn combine(batch: &mut Batch, out: &mut Buffer) -> Result;
}

#[derive(Clone, Copy, Default)]
pub struct Weight {
    /// The time that a key takes, as so many bytes copied.
    pub effort: usize,
    /// About how large a part of it alone would be.
    pub bytes: usize,
}

/// Keys that are read in one instant.
pub struct Batch<'a> {
    pub rule: u64,
    /// The part of the job's shared operand, if it has one.
    pub shared: &'a [u8],
    /// The keys, after the part that earlier batches have left.
    pub inputs: &'a [Input<'a>],
    working_memory: Charge,
}

impl Batch<'_> {
    /// The size of the largest value or part.
    pub fn largest_input(&self) -> usize {
        let bytes = |input: &Input| match input {
            Input::Key { key, .. } => key.value_bytes(),
            Input::Part(part) => part.len(),
        };
        self.inputs.iter().map(bytes).max().unwrap_or(0)
    }

    /// Accounts for memory that is about to be taken, until the batch ends.
    pub fn reserve(&mut self, bytes: usize) -> Result {
        Ok(self.working_memory.require(bytes)?)
    }
}

/// A batch ends with the key that takes it to a millisecond or two.
const BATCH_KEYS: usize = 64;
const BATCH_EFFORT: usize = 4 << 20;

/// A smaller part is written without [`Buffer::warm_up`].
const WARMED_BYTES: usize = 256 << 10;

pub const fn service<C: Combiner>() -> Service {
    Service { id: C::SERVICE, serve: |request, account| Box::pin(serve::<C>(request, account)) }
}

async fn serve<C: Combiner>(request: Request, account: Account) -> Result<Message> {
    let (mut arguments, mut response) = (&request.arguments[..], Buffer::new(&account));
    let touches = arguments.unsigned()? != 0;
    while !arguments.is_empty() {
        let (rule, keys) = (arguments.unsigned()?, arguments.narrow()?);
        require(keys > 0, "a part has no keys")?;
        let mut part =
            Part { request: &request, touches, rule, keys, names: arguments, so_far: None };
        part.make::<C>(&mut response).await?;
        arguments = part.names;
    }
    response.finish()
}

struct Part<'a> {
    request: &'a Request,
    touches: bool,
    rule: u64,
    /// How many are left to read, and the request from the name of the first on.
    keys: usize,
    names: &'a [u8],
    so_far: Option<Message>,
}

enum Step {
    Read {
        keys: usize,
    },
    /// Nothing was read, as a buffer should first be made ready for this much.
    WarmUp {
        bytes: usize,
        is_last: bool,
    },
}

impl Part<'_> {
    /// The last batch writes straight into the response.
    async fn make<C: Combiner>(&mut self, response: &mut Buffer) -> Result {
        let (mut next, mut is_warm) = (Buffer::new(response.account()), false);
        while self.keys > 0 {
            let step = cluster::in_database(self.request.database, |background| {
                self.read_batch::<C>(&mut background.db, is_warm, &mut next, response)
            })?;
            is_warm = matches!(step, Step::WarmUp { .. });
            match step {
                Step::WarmUp { bytes, is_last: true } => response.warm_up(bytes).await,
                Step::WarmUp { bytes, is_last: false } => next.warm_up(bytes).await,
                Step::Read { keys } => {
                    for _ in 0..keys {
                        borrow_bytes(&mut self.names)?;
                    }
                    self.keys -= keys;
                    self.so_far = None;
                    if self.keys > 0 {
                        let fresh = Buffer::new(response.account());
                        self.so_far = Some(std::mem::replace(&mut next, fresh).finish()?);
                    }
                }
            }
            task::pause().await;
        }
        Ok(())
    }

    fn read_batch<C: Combiner>(
        &self,
        db: &mut Db,
        is_warm: bool,
        next: &mut Buffer,
        response: &mut Buffer,
    ) -> Result<Step> {
        let (mut unread, mut strings) = (self.names, Short::<_>::new());
        for _ in 0..self.keys.min(BATCH_KEYS) {
            let name = borrow_bytes(&mut unread)?;
            require_served(db, &[name])?;
            strings.push(OwnedString::new(name));
        }
        let names = DistinctKeys::new(strings.iter().map(OwnedString::as_arg))?;
        if !self.touches {
            db.leave_idle_times();
        }
        let (mut keys, mut effort) = (Short::<_>::new(), 0);
        let mut bytes = self.so_far.as_ref().map_or(0, |part| part.len());
        for key in db.read_each(&names) {
            let weight = C::weigh(&key, self.rule);
            effort += weight.effort;
            bytes = bytes.max(weight.bytes);
            keys.push(key);
            if effort >= BATCH_EFFORT {
                break;
            }
        }
        let is_last = keys.len() == self.keys;
        if bytes >= WARMED_BYTES && !is_warm {
            return Ok(Step::WarmUp { bytes, is_last });
        }

        let opened = keys.iter().zip(names.iter()).map(|(key, &name)| Input::Key { key, name });
        let inputs: Short<_> =
            self.so_far.as_deref().map(Input::Part).into_iter().chain(opened).collect();
        let mut batch = Batch {
            rule: self.rule,
            shared: &self.request.shared,
            inputs: &inputs,
            working_memory: response.account().charge(),
        };
        if is_last {
            response.field(|out| C::combine(&mut batch, out))?;
        } else {
            C::combine(&mut batch, next)?;
        }
        Ok(Step::Read { keys: keys.len() })
    }
}
