//! The commands that take several limits at once.

use super::error::ClError;
use super::rule::{Effect, Quota, Rule};
use super::{CHARGE, MAX_RULES, count_call, window_limit};
use crate::host::{Arg, Args, Call, Error, Printable, Result, Server, clock};
use crate::structures::limiter::{Allowance, MAX_WINDOW_PERIOD_MS, Rate, Verdict, Wait};
use std::ffi::CStr;
use std::time::Duration;

/// `CL.ACQUIRE key GCRA|WINDOW limit period_ms cost [...]`
pub fn acquire(call: &mut Call) -> Result {
    let (wait, assessed) = assess_all(call)?;
    let effects = || assessed.iter().filter_map(|(rule, _, effect)| Some((rule.key, (*effect)?)));
    apply_all(call, effects(), c"cl.acquire", |server| {
        let encoded: Vec<_> = effects().map(|(key, effect)| (key, effect.to_bytes())).collect();
        let words: Vec<_> =
            encoded.iter().flat_map(|(key, effect)| [key.bytes(), effect]).collect();
        encoded.first().inspect(|(key, _)| server.propagate(CHARGE.name, *key, &words[1..]));
    })?;
    count_call(wait);
    reply_to_rules(call, wait, &assessed);
    Ok(())
}

/// `CL.PEEK key GCRA|WINDOW limit period_ms cost [...]`
pub fn peek(call: &mut Call) -> Result {
    let (wait, assessed) = assess_all(call)?;
    reply_to_rules(call, wait, &assessed);
    Ok(())
}

type Assessed<'a> = (Rule<'a>, Verdict, Option<Effect>);

/// The longest wait, and each rule's verdict. If any rule refuses, none has an effect.
fn assess_all<'a>(call: &mut Call<'a>) -> Result<(Wait, Vec<Assessed<'a>>)> {
    let (rules, now) = (parse_rules(&mut call.args)?, clock::now());
    let assess = |rule: Rule<'a>| {
        rule.assess(&call.db.read(rule.key), now).map(|(verdict, effect)| (rule, verdict, effect))
    };
    let mut assessed: Vec<_> = rules.into_iter().map(assess).collect::<Result<_>>()?;
    let wait = assessed.iter().map(|(_, verdict, _)| verdict.wait).max().unwrap_or(Wait::None);
    if wait != Wait::None {
        for (rule, verdict, effect) in assessed.iter_mut().filter(|(.., effect)| effect.is_some()) {
            (verdict.standing, *effect) = (assess(Rule { cost: 0, ..*rule })?.1.standing, None);
        }
    }
    Ok((wait, assessed))
}

fn parse_rules<'a>(args: &mut Args<'a>) -> Result<Vec<Rule<'a>>> {
    if !args.len().is_multiple_of(5) {
        return Err(Error::Arity);
    }
    check_keys(args.bytes().step_by(5))?;
    let mut rules = Vec::with_capacity(args.len() / 5);
    while let Some(key) = args.next() {
        let (algorithm, limit, period_ms) = (args.required()?, args.required()?, args.required()?);
        let quota = if algorithm.is("GCRA") {
            let limit = limit.integer("limit", 1..=i64::MAX)? as u64;
            let period = Duration::from_millis(
                period_ms.integer("period_ms", 1..=MAX_WINDOW_PERIOD_MS as i64)? as u64,
            );
            Quota::Bucket(Rate::new(limit, limit, period).or(Err(ClError::TooFast))?)
        } else if algorithm.is("WINDOW") {
            let (limit, period_ms) = (
                window_limit(limit)?,
                period_ms.integer("period_ms", 1..=MAX_WINDOW_PERIOD_MS as i64)? as u64,
            );
            Quota::Window(Allowance { limit, period_ms })
        } else {
            return Err(ClError::UnknownAlgorithm(algorithm.printable()).into());
        };
        rules.push(Rule {
            key,
            quota,
            cost: args.required()?.integer("cost", i64::MIN..=i64::MAX)?,
        });
    }
    Ok(rules)
}

fn check_keys<'a>(keys: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> Result<(), ClError> {
    if keys.len() > MAX_RULES {
        return Err(ClError::TooManyRules);
    }
    let repeated = keys
        .clone()
        .enumerate()
        .find(|&(index, key)| keys.clone().take(index).any(|earlier| earlier == key));
    repeated.map_or(Ok(()), |(_, key)| Err(ClError::RepeatedKey(Printable::new(key))))
}

/// Applies all the effects, which are on different keys, or none.
fn apply_all<'a>(
    call: &mut Call,
    effects: impl Iterator<Item = (Arg<'a>, Effect)> + Clone,
    event: &CStr,
    propagate: impl FnOnce(&Server),
) -> Result {
    for (name, effect) in effects.clone() {
        effect.prepare(&mut call.db.write(name), &call.server)?;
    }
    propagate(&call.server);
    for (name, effect) in effects {
        let mut key = call.db.write(name);
        effect.apply(&mut key)?;
        key.commit(event);
    }
    Ok(())
}

fn reply_to_rules(call: &mut Call, wait: Wait, assessed: &[Assessed]) {
    let retry_ms = |wait| match wait {
        Wait::None => 0,
        Wait::Millis(ms) => ms as i64,
        Wait::Forever => -1,
    };
    let reply = &mut call.reply;
    reply.array(3);
    reply.count(wait != Wait::None);
    reply.integer(retry_ms(wait));
    reply.array(assessed.len());
    for (_, verdict, _) in assessed {
        reply.array(3);
        reply.count(verdict.standing.remaining);
        reply.integer(retry_ms(verdict.wait));
        reply.count(verdict.standing.reset_ms);
    }
}

/// `SBX.CL key effect [key effect ...]`
pub fn replay(call: &mut Call) -> Result {
    check_keys(call.args.bytes().step_by(2))?;
    let mut effects = Vec::new();
    while let Some(key) = call.args.next() {
        effects.push((key, Effect::from_bytes(call.args.required()?.bytes())?));
    }
    apply_all(call, effects.iter().copied(), c"cl.charge", |server| server.propagate_verbatim())?;
    call.reply.ok();
    Ok(())
}
