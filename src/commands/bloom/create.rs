//! Creating a filter: the options of `BF.RESERVE` and `BF.INSERT`, and what is propagated.

use super::error::BfError;
use super::{CREATE, settings, value};
use crate::commands::lifetime::Lifetime;
use crate::host::{Arg, Args, Call, Items, KeyMut, Result, Server, clock};
use crate::structures::bloom::{
    Ageing, Filter, Layout, MAX_ERROR_RATE, MAX_EXPANSION, MAX_WINDOW_SECONDS, Plan,
};
use arrayvec::ArrayVec;

/// What a command says about the filter that it may create. The settings fill in the rest.
#[derive(Default)]
pub struct Options {
    error_rate: Option<f64>,
    capacity: Option<u64>,
    expansion: Option<u32>,
    non_scaling: bool,
    no_create: bool,
    window_seconds: Option<u64>,
    lifetime: Option<Lifetime>,
}

fn error_rate(arg: Arg) -> Result<f64, BfError> {
    let rate = arg.double().ok_or(BfError::BadErrorRate)?;
    if 0.0 < rate && rate < 1.0 {
        Ok(rate.min(MAX_ERROR_RATE))
    } else {
        Err(BfError::ErrorRateRange)
    }
}

fn capacity(arg: Arg) -> Result<u64, BfError> {
    let (capacity, most) = (arg.int().ok_or(BfError::BadCapacity)?, Layout::Blocked.max_capacity());
    u64::try_from(capacity)
        .ok()
        .filter(|capacity| (1..=most).contains(capacity))
        .ok_or(BfError::CapacityRange(most))
}

fn expansion(arg: Arg) -> Result<u32, BfError> {
    let expansion = arg.int().ok_or(BfError::BadExpansion)?;
    u32::try_from(expansion)
        .ok()
        .filter(|&expansion| expansion <= MAX_EXPANSION)
        .ok_or(BfError::ExpansionRange)
}

fn window_seconds(arg: Arg) -> Result<u64> {
    Ok(arg.integer("WINDOW seconds", 1..=MAX_WINDOW_SECONDS as i64)? as u64)
}

/// We propagate creations with their layout, so one that is replayed without is RedisBloom's.
fn default_layout(server: &Server) -> Layout {
    if server.is_replaying() {
        Layout::Classic
    } else {
        settings::LAYOUTS[settings::LAYOUT.integer() as usize]
    }
}

/// The option that RedisBloom takes a word for: it looks only at the first letters.
fn loosely_named(word: Arg) -> Option<&'static str> {
    match word.bytes().to_ascii_lowercase()[..] {
        [b'i', ..] => Some("ITEMS"),
        [b'c', ..] => Some("CAPACITY"),
        [b'e', b'r', ..] => Some("ERROR"),
        [b'e', ..] => Some("EXPANSION"),
        [b'n', _, b'c', ..] => Some("NOCREATE"),
        [b'n', ..] => Some("NONSCALING"),
        _ => None,
    }
}

impl Options {
    /// Reads `BF.INSERT`'s options and the item list that ends them.
    pub fn of_insert<'a>(args: &mut Args<'a>, server: &Server) -> Result<(Self, Items<'a>)> {
        const NAMES: [&str; 7] =
            ["CAPACITY", "ERROR", "EXPANSION", "NOCREATE", "NONSCALING", "EX", "WINDOW"];
        let mut options = Self::default();
        let items = loop {
            if let Some(items) = Items::parse(args)? {
                break items;
            }
            let word = args.required()?;
            // A misspelling that a RedisBloom primary accepted must do the same here.
            let name = NAMES
                .into_iter()
                .find(|name| word.is(name))
                .or_else(|| loosely_named(word).filter(|_| server.is_replaying()));
            match name.ok_or(BfError::UnknownOption)? {
                "CAPACITY" => {
                    options.capacity =
                        Some(capacity(args.required()?).or(Err(BfError::BadOption("capacity")))?)
                }
                "ERROR" => {
                    options.error_rate = Some(
                        error_rate(args.required()?).or(Err(BfError::BadOption("error rate")))?,
                    )
                }
                "EXPANSION" => {
                    options.expansion =
                        Some(expansion(args.required()?).or(Err(BfError::BadOption("expansion")))?)
                }
                "NOCREATE" => options.no_create = true,
                "NONSCALING" => options.non_scaling = true,
                "EX" => options.lifetime = Some(Lifetime::parse(args.required()?)?),
                "WINDOW" => options.window_seconds = Some(window_seconds(args.required()?)?),
                _ => break Items::Listed(args.clone()),
            }
        };
        options.check(server)?;
        Ok((options, items))
    }

    fn of_reserve(args: &mut Args, server: &Server) -> Result<Self> {
        let (error_rate, capacity) = (error_rate(args.required()?)?, capacity(args.required()?)?);
        let mut options =
            Self { error_rate: Some(error_rate), capacity: Some(capacity), ..Self::default() };
        while let Some(word) = args.next() {
            if word.is("EXPANSION") {
                options.expansion = Some(expansion(args.next().ok_or(BfError::NoExpansion)?)?);
            } else if word.is("NONSCALING") {
                options.non_scaling = true;
            } else if server.is_replaying() {
                // Only RedisBloom propagates this command, and it skips every other word.
            } else if word.is("EX") {
                options.lifetime = Some(Lifetime::parse(args.required()?)?);
            } else if word.is("WINDOW") {
                options.window_seconds = Some(window_seconds(args.required()?)?);
            } else {
                return Err(word.unexpected());
            }
        }
        options.check(server)?;
        Ok(options)
    }

    fn check(&self, server: &Server) -> Result<(), BfError> {
        let contradictory =
            self.non_scaling && self.expansion.is_some_and(|expansion| expansion > 0);
        if contradictory && !server.is_replaying() {
            Err(BfError::NonScalingExpansion)
        } else {
            Ok(())
        }
    }

    /// Creates the filter in a missing key, and propagates that.
    #[cold]
    pub fn create(&self, key: &mut KeyMut, server: &Server) -> Result {
        if self.no_create {
            return Err(BfError::NotFound.into());
        }
        let plan = Plan {
            layout: if self.window_seconds.is_some() {
                Layout::Blocked
            } else {
                default_layout(server)
            },
            error_rate: self.error_rate.unwrap_or_else(|| settings::ERROR_RATE.probability()),
            capacity: self.capacity.unwrap_or_else(|| settings::CAPACITY.integer()),
            expansion: if self.non_scaling {
                0
            } else {
                self.expansion.unwrap_or_else(|| settings::EXPANSION.integer() as u32)
            },
            ageing: self.window_seconds.map(|seconds| Ageing { seconds, now_ms: clock::now_ms() }),
        };
        if plan.capacity > plan.layout.max_capacity() && !server.is_replaying() {
            return Err(BfError::CapacityRange(plan.layout.max_capacity()).into());
        }
        value::store(key, Filter::new(plan, server)?)?;
        propagate(plan, key, server);
        if let Some(lifetime) = self.lifetime {
            lifetime.start(key, server);
        }
        Ok(())
    }
}

fn propagate(plan: Plan, key: &KeyMut, server: &Server) {
    let (mut error_rate, mut buffers) = (zmij::Buffer::new(), [itoa::Buffer::new(); 4]);
    let ageing = plan.ageing.into_iter().flat_map(|ageing| [ageing.seconds, ageing.now_ms]);
    let integers =
        [plan.capacity, plan.expansion.into()].into_iter().chain(ageing).zip(&mut buffers);
    let words = [settings::layout_name(plan.layout), error_rate.format(plan.error_rate)]
        .into_iter()
        .chain(integers.map(|(integer, buffer)| buffer.format(integer)));
    server.propagate(
        CREATE.name,
        key.name(),
        &words.map(str::as_bytes).collect::<ArrayVec<_, 6>>(),
    );
}

/// Runs `create` on the key unless it exists.
fn create_new(
    call: &mut Call,
    name: Arg,
    create: impl FnOnce(&mut KeyMut, &Server) -> Result,
) -> Result {
    let mut key = call.db.write(name);
    if value::filter(&key)?.is_some() {
        return Err(BfError::Exists.into());
    }
    create(&mut key, &call.server)?;
    key.commit(c"bf.reserve");
    call.reply.ok();
    Ok(())
}

/// `BF.RESERVE key error_rate capacity [option ...]`
pub fn reserve(call: &mut Call) -> Result {
    let name = call.args.required()?;
    let options = Options::of_reserve(&mut call.args, &call.server)?;
    create_new(call, name, |key, server| options.create(key, server))
}

/// `SBX.BFNEW key layout error_rate capacity expansion [window_seconds unix_ms]`
pub fn replay(call: &mut Call) -> Result {
    let args = &mut call.args;
    let (name, layout) = (args.required()?, args.required()?);
    let layout = settings::LAYOUTS
        .into_iter()
        .find(|&known| layout.is(settings::layout_name(known)))
        .ok_or_else(|| layout.unexpected())?;
    let mut plan = Plan {
        layout,
        error_rate: error_rate(args.required()?)?,
        capacity: capacity(args.required()?)?,
        expansion: expansion(args.required()?)?,
        ageing: None,
    };
    if layout == Layout::Blocked && args.peek().is_some() {
        let seconds = window_seconds(args.required()?)?;
        plan.ageing = Some(Ageing {
            seconds,
            now_ms: args.required()?.integer("unix_ms", 0..=i64::MAX)? as u64,
        });
    }
    args.finish()?;
    create_new(call, name, |key, server| {
        value::store(key, Filter::new(plan, server)?)?;
        server.propagate_verbatim();
        Ok(())
    })
}
