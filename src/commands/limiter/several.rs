//! The commands that take several limits at once.

use super::error::ClError;
use super::rule::{Effect, Quota, Rule};
use super::{CHARGE, MAX_RULES, count_call, window_limit};
use crate::structures::limiter::{Allowance, MAX_WINDOW_PERIOD_MS, Rate, Verdict, Wait};
use host::{Args, Call, DistinctKeys, Key, KeyMut, PerKey, Reply, Result, Server, clock};
use std::slice;
use std::time::Duration;

type Assessment = (Verdict, Option<Effect>);

/// `CL.ACQUIRE key GCRA|WINDOW limit period_ms cost [...]`
pub fn acquire(call: &mut Call) -> Result {
    let (names, rules) = parse(&mut call.args, 5, parse_rule)?;
    let mut keys = call.db.write_all(&names);
    let (wait, assessments) = assess_all(&rules, keys.iter().map(|key| &**key))?;
    let effects = assessments.iter().map(|(_, effect)| *effect);
    apply_all(&mut keys, effects.clone(), &call.server)?;
    let applied = keys
        .iter()
        .zip(effects.clone())
        .filter_map(|(key, effect)| Some((key.name(), effect?.to_bytes())));
    call.server.propagate_pairs(CHARGE.name, &applied.collect::<PerKey<_>>());
    KeyMut::commit_all(keys.into_iter().zip(effects.map(|effect| effect.is_some())), c"cl.acquire");
    count_call(wait);
    write_reply(&mut call.reply, wait, &assessments);
    Ok(())
}

/// `CL.PEEK key GCRA|WINDOW limit period_ms cost [...]`
pub fn peek(call: &mut Call) -> Result {
    let (names, rules) = parse(&mut call.args, 5, parse_rule)?;
    let keys: PerKey<_> = call.db.read_each(&names).collect();
    let (wait, assessments) = assess_all(&rules, keys.iter())?;
    write_reply(&mut call.reply, wait, &assessments);
    Ok(())
}

/// `SBX.CL key effect [key effect ...]`
pub fn replay(call: &mut Call) -> Result {
    // Nearly all that a replica gets has one key.
    if call.args.len() == 2 {
        let mut key = call.db.write(call.args.required()?);
        let effect = Effect::from_bytes(call.args.required()?.bytes())?;
        apply_all(slice::from_mut(&mut key), [Some(effect)].into_iter(), &call.server)?;
        key.commit_verbatim(c"cl.charge");
    } else {
        let (names, effects) =
            parse(&mut call.args, 2, |args| Ok(Effect::from_bytes(args.required()?.bytes())?))?;
        let mut keys = call.db.write_all(&names);
        apply_all(&mut keys, effects.iter().copied().map(Some), &call.server)?;
        call.server.propagate_verbatim();
        KeyMut::commit_all(keys.into_iter().map(|key| (key, true)), c"cl.charge");
    }
    call.reply.ok();
    Ok(())
}

/// Reads groups of `width` arguments: a key, and what `parse_rest` takes.
fn parse<'a, T>(
    args: &mut Args<'a>,
    width: usize,
    parse_rest: impl Fn(&mut Args) -> Result<T>,
) -> Result<(DistinctKeys<'a>, PerKey<T>)> {
    if args.groups_of(width)? > MAX_RULES {
        return Err(ClError::TooManyRules.into());
    }
    let (names, mut groups) = (DistinctKeys::new(args.clone().step_by(width))?, PerKey::new());
    while args.next().is_some() {
        groups.push(parse_rest(args)?);
    }
    Ok((names, groups))
}

fn parse_rule(args: &mut Args) -> Result<Rule> {
    let (algorithm, limit) = (args.required()?, args.required()?);
    let period_ms = args.required()?.integer("period_ms", 1..=MAX_WINDOW_PERIOD_MS as i64)? as u64;
    let quota = if algorithm.is("GCRA") {
        let limit = limit.integer("limit", 1..=i64::MAX)? as u64;
        Quota::Bucket(
            Rate::new(limit, limit, Duration::from_millis(period_ms)).or(Err(ClError::TooFast))?,
        )
    } else if algorithm.is("WINDOW") {
        Quota::Window(Allowance { limit: window_limit(limit)?, period_ms })
    } else {
        return Err(ClError::UnknownAlgorithm(algorithm.printable()).into());
    };
    Ok(Rule { quota, cost: args.required()?.integer("cost", i64::MIN..=i64::MAX)? })
}

/// The longest wait, and each rule's verdict. If any rule refuses, none has an effect.
fn assess_all<'k>(
    rules: &[Rule],
    keys: impl Iterator<Item = &'k Key<'k>> + Clone,
) -> Result<(Wait, PerKey<Assessment>)> {
    let (now, mut assessments) = (clock::now(), PerKey::new());
    for (rule, key) in rules.iter().zip(keys.clone()) {
        assessments.push(rule.assess(key, now)?);
    }
    let wait = assessments.iter().map(|(verdict, _)| verdict.wait).max().unwrap_or(Wait::None);
    for ((verdict, effect), (rule, key)) in assessments.iter_mut().zip(rules.iter().zip(keys)) {
        if effect.take_if(|_| wait != Wait::None).is_some() {
            verdict.standing = Rule { cost: 0, ..*rule }.assess(key, now)?.0.standing;
        }
    }
    Ok((wait, assessments))
}

/// Applies all the effects or none.
fn apply_all(
    keys: &mut [KeyMut],
    effects: impl Iterator<Item = Option<Effect>> + Clone,
    server: &Server,
) -> Result {
    for (key, effect) in keys.iter_mut().zip(effects.clone()) {
        effect.map_or(Ok(()), |effect| effect.prepare(key, server))?;
    }
    keys.iter_mut()
        .zip(effects)
        .try_for_each(|(key, effect)| effect.map_or(Ok(()), |effect| effect.apply(key)))
}

fn write_reply(reply: &mut Reply, wait: Wait, assessments: &[Assessment]) {
    let retry_ms = |wait| match wait {
        Wait::None => 0,
        Wait::Millis(ms) => ms as i64,
        Wait::Forever => -1,
    };
    reply.array(3);
    reply.count(wait != Wait::None);
    reply.integer(retry_ms(wait));
    reply.array(assessments.len());
    for (verdict, _) in assessments {
        reply.array(3);
        reply.count(verdict.standing.remaining);
        reply.integer(retry_ms(verdict.wait));
        reply.count(verdict.standing.reset_ms);
    }
}
