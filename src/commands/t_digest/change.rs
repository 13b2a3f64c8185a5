//! Creating, filling, merging and emptying digests.

use super::error::TDigestError;
use super::parse::{number, positive};
use crate::structures::t_digest::{Digest, MAX_COMPRESSION};
use base::batch::Short;
use host::{Arg, Args, Call, Error, Key, PerKey, Result, Server};

const DEFAULT_COMPRESSION: u64 = 100;

fn compression(arg: Arg, allocation: &'static str) -> Result<u64, TDigestError> {
    let compression = positive(arg, "compression parameter")?;
    (compression <= MAX_COMPRESSION)
        .then_some(compression)
        .ok_or(TDigestError::TooLarge(allocation))
}

/// `TDIGEST.CREATE key [COMPRESSION compression]`
pub fn create(call: &mut Call) -> Result {
    if !matches!(call.args.len(), 1 | 3) {
        return Err(Error::Arity);
    }
    let mut key = call.db.write(call.args.required()?);
    if key.get::<Digest>()?.is_some() {
        return Err(TDigestError::Exists.into());
    }
    key.set(Digest::new(match call.args.next() {
        None => DEFAULT_COMPRESSION,
        Some(word) if word.is("COMPRESSION") => compression(call.args.required()?, "allocation")?,
        Some(_) => return Err(TDigestError::BadKeyword.into()),
    }))?;
    key.commit_verbatim(c"tdigest.create");
    call.reply.ok();
    Ok(())
}

/// `TDIGEST.RESET key`
pub fn reset(call: &mut Call) -> Result {
    let mut key = call.db.write(call.args.required()?);
    let digest = key.get_mut::<Digest>()?.ok_or(TDigestError::NotFound)?;
    if digest.observations() > 0 {
        digest.reset();
        key.commit_verbatim(c"tdigest.reset");
    }
    call.reply.ok();
    Ok(())
}

/// `TDIGEST.ADD key value [value ...]`
pub fn add(call: &mut Call) -> Result {
    let mut key = call.db.write(call.args.required()?);
    let digest = key.get_mut::<Digest>()?.ok_or(TDigestError::NotFound)?;
    let mut values = Short::new();
    call.args.parse_each(
        &mut values,
        #[inline(always)]
        |arg| {
            Some(number(arg, "val parameter")?)
                .filter(|value| value.is_finite())
                .ok_or(TDigestError::Infinite)
        },
    )?;
    digest.add(&values, &call.server)?;
    key.commit_verbatim(c"tdigest.add");
    call.reply.ok();
    Ok(())
}

/// Reads `TDIGEST.MERGE`'s options: the compression, and whether to override.
fn merge_options(mut args: Args, server: &Server) -> Result<(Option<u64>, bool)> {
    let (mut chosen, mut overrides) = (None, false);
    while let Some(word) = args.next() {
        if word.is("OVERRIDE") {
            overrides = true;
        } else if word.is("COMPRESSION") && chosen.is_none() {
            chosen = Some(compression(args.required()?, "allocation of destination digest")?);
        } else if !server.is_replaying() {
            // RedisBloom skips other words, and what it accepted must pass here.
            return Err(TDigestError::BadKeyword.into());
        }
    }
    Ok((chosen, overrides))
}

/// `TDIGEST.MERGE destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]`
pub fn merge(call: &mut Call) -> Result {
    let destination = call.args.required()?;
    let count = positive(call.args.required()?, "numkeys")? as usize;
    let names = call.args.clone().take(count);
    call.args.nth(count - 1).ok_or(Error::Arity)?;
    let (chosen, overrides) = merge_options(call.args.clone(), &call.server)?;

    let union = {
        let key = call.db.read(destination);
        let old = key.get::<Digest>()?;
        let kept = old.filter(|_| !overrides);
        let source_keys: PerKey<Key> = names.map(|name| call.db.read(name)).collect();
        let mut parts = Short::<_>::with_capacity(count + 1);
        parts.extend(kept);
        for source in &source_keys {
            parts.push(source.get::<Digest>()?.ok_or(TDigestError::NotFound)?);
        }
        let largest = parts.iter().map(|part| part.compression()).fold(1, u64::max);
        let compression = chosen.or(kept.map(Digest::compression)).unwrap_or(largest);
        let union = Digest::union(&parts, compression, &call.server)?;
        // As in RedisBloom, the destination loses its lifetime.
        (old != Some(&union) || key.expiry().is_some()).then_some(union)
    };
    if let Some(union) = union {
        let mut key = call.db.write(destination);
        key.overwrite(union)?;
        key.commit_verbatim(c"tdigest.merge");
    }
    call.reply.ok();
    Ok(())
}
