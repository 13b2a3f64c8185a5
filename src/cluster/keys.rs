//! Finding, reading and writing keys that the server did not route for us.
//!
//! Opening a key ignores who owns its slot: one that has moved looks empty, and a write to it is
//! acknowledged and lost. So each is first put to `EXISTS`, which the server does route.

use super::error::ClusterError;
use super::topology::{Primary, Topology};
use crate::structures::slot::slot_of;
use base::memory::Budget;
use base::stored::{DecodeError, Reader, Writer};
use host::timer::Background;
use host::{Access, Arg, Call, Key, KeyMut, OwnedString, Printable, Result, Server, bus, task};

/// A key's name, kept beyond its command.
pub type Name = Vec<u8>;

pub fn topology(server: &Server) -> Result<Topology> {
    if !server.is_clustered() {
        return Ok(Topology::alone(bus::my_id()));
    }
    // Not `CLUSTER SLOTS`, which some servers cannot run from a timer.
    let nodes = server.require_query(c"CLUSTER", &[b"NODES"])?;
    Ok(Topology::parse(&String::from_utf8_lossy(nodes.strings().next().unwrap_or_default())))
}

/// Checks a command's keys, of which a cluster was told only the first. Returns whether they
/// are in several slots; otherwise the command can open them all at once.
pub fn are_scattered<'a>(
    call: &Call,
    names: impl Iterator<Item = Arg<'a>> + Clone,
) -> Result<bool> {
    let server = &call.server;
    if names.clone().nth(1).is_none() || !server.is_clustered() || server.is_replaying() {
        return Ok(false);
    }
    server.require_access(names.clone().skip(1), Access::Read)?;
    let names: Vec<_> = names.map(Arg::bytes).collect();
    if names.iter().all(|name| slot_of(name) == slot_of(names[0])) {
        require_served(server, &names).map(|()| false)
    } else if server.can_defer() {
        Ok(true)
    } else {
        Err(ClusterError::CannotWait.into())
    }
}

/// The keys must share a slot.
fn require_served(server: &Server, names: &[&[u8]]) -> Result {
    let is_served = server.query(c"EXISTS", names).is_some_and(|answer| answer.integer().is_some());
    if is_served { Ok(()) } else { Err(ClusterError::NotServed(Printable::new(names[0])).into()) }
}

/// Groups items by the primary that has their key, in the order of first mention.
pub fn by_owner<T>(
    topology: &Topology,
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &[u8],
) -> Result<Vec<(&Primary, Vec<T>)>> {
    let mut groups: Vec<(&Primary, Vec<T>)> = Vec::new();
    for item in items {
        let slot = slot_of(name(&item));
        let owner = topology
            .owner(slot)
            .filter(|owner| !owner.has_failed)
            .ok_or(ClusterError::NoOwner(slot))?;
        match groups.iter_mut().find(|(primary, _)| primary.id == owner.id) {
            Some((_, group)) => group.push(item),
            None => groups.push((owner, vec![item])),
        }
    }
    Ok(groups)
}

pub fn write_names<'a>(names: impl IntoIterator<Item = &'a Name>, out: &mut Vec<u8>) {
    names.into_iter().for_each(|name| out.bytes(name));
}

/// Reads names to the end of `input`.
pub fn read_names(mut input: &[u8]) -> Result<Vec<Name>, DecodeError> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| Reader::bytes(&mut input))).collect()
}

/// Gives a task the server, with a database selected. Tasks share one selection.
pub fn in_database<T>(database: i32, work: impl FnOnce(&mut Background) -> Result<T>) -> Result<T> {
    task::with_server(|background| {
        if background.db.select(database) {
            work(background)
        } else {
            Err(ClusterError::NoDatabase(database).into())
        }
    })
}

/// Opens keys of any of this node's slots, all as of one instant.
pub fn with_keys<T>(
    database: i32,
    names: &[Name],
    read: impl FnOnce(&[Key]) -> Result<T>,
) -> Result<T> {
    in_database(database, |background| {
        names.iter().try_for_each(|name| require_served(&background.server, &[name]))?;
        read(
            &names
                .iter()
                .map(|name| background.db.read(OwnedString::new(name).as_arg()))
                .collect::<Vec<_>>(),
        )
    })
}

/// Opens the key for a result, if this node still has its slot, may write, and is not full.
pub fn with_destination<T>(
    database: i32,
    name: &[u8],
    write: impl FnOnce(KeyMut, &Server) -> Result<T>,
) -> Result<T> {
    in_database(database, |Background { db, server }| {
        server.may_write()?;
        require_served(server, &[name])?;
        server.admit(0, name.len())?;
        write(db.write(OwnedString::new(name).as_arg()), server)
    })
}
