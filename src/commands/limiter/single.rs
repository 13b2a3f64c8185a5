//! The commands that charge one limit, and give redis-cell's reply.

use super::error::ClError;
use super::rule::{Quota, Rule};
use super::{CHARGE, count_call, window_limit};
use crate::structures::limiter::{Allowance, MAX_WINDOW_PERIOD_MS, Rate, RateError, Wait};
use host::{Arg, Call, Result, clock};
use std::ffi::CStr;
use std::time::Duration;

/// `CL.THROTTLE key max_burst count period [quantity]`
pub fn throttle(call: &mut Call) -> Result {
    if !(4..=5).contains(&call.args.len()) {
        return Err(ClError::ThrottleUsage.into());
    }
    let integer = |arg: Arg| arg.int().ok_or_else(|| ClError::NotAnInteger(arg.printable()));
    let key = call.args.required()?;
    let mut natural = |name| -> Result<u64> {
        Ok(integer(call.args.required()?)?.try_into().or(Err(ClError::Negative(name)))?)
    };
    let (burst, count, period) = (natural("max_burst")?, natural("count")?, natural("period")?);
    let cost = call.args.next().map_or(Ok(1), integer)?;
    let limit =
        Some(burst + 1).filter(|&limit| limit <= i64::MAX as u64).ok_or(ClError::RefillTooLong)?;
    let rate =
        Rate::new(limit, count, Duration::from_secs(period)).map_err(|error| match error {
            RateError::Zero => ClError::ZeroRate,
            RateError::RefillTooLong => ClError::RefillTooLong,
        })?;
    charge_one(call, key, Rule { quota: Quota::Bucket(rate), cost }, limit, c"cl.throttle")
}

/// `CL.WINDOW key limit period [quantity]`
pub fn window(call: &mut Call) -> Result {
    let args = &mut call.args;
    let (key, limit) = (args.required()?, window_limit(args.required()?)?);
    let period = args.required()?.integer("period", 1..=MAX_WINDOW_PERIOD_MS as i64 / 1000)? as u64;
    let cost = args.next().map_or(Ok(1), |arg| arg.integer("quantity", i64::MIN..=i64::MAX))?;
    args.finish()?;
    let quota = Quota::Window(Allowance { limit, period_ms: period * 1000 });
    charge_one(call, key, Rule { quota, cost }, limit, c"cl.window")
}

/// Charges one rule, and replies with redis-cell's five integers.
#[inline(always)]
fn charge_one(call: &mut Call, name: Arg, rule: Rule, limit: u64, event: &CStr) -> Result {
    let mut key = call.db.write(name);
    let (verdict, effect) = rule.assess(&key, clock::now())?;
    if let Some(effect) = effect {
        effect.prepare(&mut key, &call.server)?;
        effect.apply(&mut key)?;
        call.server.propagate(CHARGE.name, name, &[&effect.to_bytes()]);
        key.commit(event);
    }
    count_call(verdict.wait);

    let reply = &mut call.reply;
    reply.array(5);
    reply.count(verdict.wait != Wait::None);
    reply.count(limit);
    reply.count(verdict.standing.remaining);
    match verdict.wait {
        Wait::Millis(ms) => reply.count(ms.div_ceil(1000)),
        Wait::None | Wait::Forever => reply.integer(-1),
    }
    reply.count(verdict.standing.reset_ms.div_ceil(1000));
    Ok(())
}
