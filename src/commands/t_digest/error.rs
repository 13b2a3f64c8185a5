//! The refusals of the `TDIGEST.*` commands. Programs match on RedisBloom's texts, so those stay
//! as they are.

use crate::structures::t_digest::DigestError;
use host::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum TDigestError {
    #[error("ERR T-Digest: key already exists")]
    Exists,
    #[error("ERR T-Digest: key does not exist")]
    NotFound,
    #[error("ERR T-Digest: wrong keyword")]
    BadKeyword,
    #[error("ERR T-Digest: error parsing {0}")]
    Unparsable(&'static str),
    #[error("ERR T-Digest: {0} needs to be a positive integer")]
    NotPositive(&'static str),
    /// The compression is above the limit; with the command's name for what it would allocate.
    #[error("ERR T-Digest: {0} failed")]
    TooLarge(&'static str),
    #[error("ERR T-Digest: val parameter needs to be a finite number")]
    Infinite,
    #[error("ERR T-Digest: {0} should be in [0,1]")]
    NotAFraction(&'static str),
    #[error("ERR T-Digest: rank needs to be non negative")]
    NegativeRank,
    #[error("ERR T-Digest: low_cut_percentile should be lower than high_cut_percentile")]
    CutsOutOfOrder,
}

impl Refusal for TDigestError {}
impl Refusal for DigestError {}
