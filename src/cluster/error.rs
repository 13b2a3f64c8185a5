//! Why a command could not reach across the cluster.

use super::packet::VERSION;
use super::room::RoomError;
use host::{Printable, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(
        "CROSSSLOT keys in different slots cannot be combined in a transaction or a script, which cannot wait for other nodes"
    )]
    CannotWait,
    #[error(
        "TRYAGAIN key '{0}' is not served by the node that was asked: its slot is moving, or the cluster is down"
    )]
    NotServed(Printable),
    #[error("CLUSTERDOWN hash slot {0} is not served")]
    NoOwner(u16),
    #[error(
        "TRYAGAIN node {0} did not answer within sluicebox.cluster-timeout: it is down, busy, loading or without the module"
    )]
    TimedOut(String),
    #[error(
        "ERR the nodes must authenticate: give each the same sluicebox.cluster-secret or cluster-secret-file"
    )]
    Unauthenticated,
    #[error("ERR another node was asked for database {0}, which it does not have")]
    NoDatabase(i32),
    #[error(
        "TRYAGAIN another node does not know this request: it runs another release of sluicebox"
    )]
    UnknownService,
    #[error("TRYAGAIN the nodes run different releases of sluicebox: protocols {0} and {VERSION}")]
    OtherRelease(u8),
    #[error("TRYAGAIN a node has too many calls to answer")]
    TooManyCalls,
    #[error("TRYAGAIN too many writes are still waiting whose clients have left")]
    TooManyAbandoned,
    #[error(
        "ERR a result from several slots may take {limit} bytes here, and this one takes {bytes}: {reason}"
    )]
    ResultTooLarge { bytes: usize, limit: usize, reason: &'static str },
    #[error("ERR internal error in sluicebox on another node; see its log")]
    Abandoned,
}

impl Refusal for ClusterError {}
impl Refusal for RoomError {}
