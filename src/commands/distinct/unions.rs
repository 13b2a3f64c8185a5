//! The commands that take several counters, which may be on any nodes.

use super::operand;
use crate::cluster::{self, Name, Request, Service, Topology};
use crate::structures::distinct::{Counter, Overlap, Union, stock_count};
use base::stored;
use bytes::Bytes;
use host::{Access, Arg, Args, Call, Db, Key, KeyMut, Reply, Result, Server, task};

/// Takes key names. Gives their encoded union.
pub static UNION: Service = Service { id: 6, serve: |request| Box::pin(serve_union(request)) };

async fn serve_union(request: Request) -> Result<Bytes> {
    let mut union = Union::default();
    for names in cluster::read_names(&request.arguments)?.chunks(32) {
        cluster::with_keys(request.database, names, |keys| {
            keys.iter().zip(names).try_for_each(|(key, name)| absorb(&mut union, key, name))
        })?;
        task::pause().await;
    }
    let mut response = Vec::new();
    union.encode(&mut response);
    Ok(response.into())
}

fn absorb(union: &mut Union, key: &Key, name: &[u8]) -> Result {
    operand(key).map_err(|error| error.in_key(name))?.inspect(|counter| union.absorb(counter));
    Ok(())
}

fn unite_here(db: &Db, names: Args) -> Result<Union> {
    let mut union = Union::default();
    names
        .into_iter()
        .try_for_each(|name| absorb(&mut union, &db.read(name), name.bytes()))
        .map(|()| union)
}

/// Keys in several slots, and what it takes to reach them once the command has returned.
struct Scattered {
    database: i32,
    names: Vec<Name>,
}

impl Scattered {
    fn new(call: &Call) -> Self {
        Self {
            database: call.db.selected(),
            names: call.args.bytes().map(<[u8]>::to_vec).collect(),
        }
    }

    /// Has each group's owner unite it.
    async fn fetch(&self, groups: Vec<(&cluster::Primary, Vec<&Name>)>) -> Result<Vec<Bytes>> {
        let calls = groups.into_iter().map(|(owner, names)| {
            let mut arguments = Vec::new();
            cluster::write_names(names, &mut arguments);
            (owner, UNION.ask(owner, Request::new(self.database, arguments)))
        });
        cluster::gather(calls.collect()).await
    }

    async fn unite(&self) -> Result<Union> {
        let fetch = async |topology: &Topology| {
            self.fetch(cluster::by_owner(topology, &self.names, |name| name)?).await
        };
        let parts = cluster::routed(fetch).await?;
        let mut union = Union::default();
        for part in parts {
            union.absorb_encoded(&part)?;
        }
        Ok(union)
    }
}

/// `HLL.COUNT key [key ...]`
pub fn count(call: &mut Call) -> Result {
    call.args.limit_keys(1)?;
    if call.args.len() == 1 {
        let key = call.db.read(call.args.required()?);
        call.reply.count(match key.string() {
            Some(string) => stock_count(string)?,
            None => key.get()?.map_or(0, Counter::count),
        });
        return Ok(());
    }
    let count = |union: Union| union.finish().map_or(0, |counter| counter.count());
    if cluster::are_scattered(call, call.args.clone())? {
        let keys = Scattered::new(call);
        return call.defer(async move { keys.unite().await.map(count) }, |reply, count| {
            reply.count(count)
        });
    }
    call.reply.count(count(unite_here(&call.db, call.args.clone())?));
    Ok(())
}

/// `HLL.MERGE destination [source ...]`
pub fn merge(call: &mut Call) -> Result {
    call.args.limit_keys(1)?;
    let are_scattered = cluster::are_scattered(call, call.args.clone())?;
    let destination = call.args.required()?;
    if are_scattered {
        let (sources, destination) = (Scattered::new(call), destination.bytes().to_vec());
        let job = async move {
            let union = sources.unite().await?;
            cluster::with_destination(sources.database, &destination, |key, server| {
                store(key, union, |key| propagate_value(key, server))
            })
        };
        return call.defer(job, |reply, ()| reply.ok());
    }
    if call.args.len() == 0 {
        // With no source to match its second key specification, the server checks no key at all.
        call.server.require_access([destination].into_iter(), Access::Insert)?;
    }
    let union = unite_here(&call.db, call.args.clone())?;
    store(call.db.write(destination), union, |_| call.server.propagate_verbatim())?;
    call.reply.ok();
    Ok(())
}

/// Merges `union` into the key, and calls `propagate` if that changes it.
fn store(mut key: KeyMut, mut union: Union, propagate: impl FnOnce(&KeyMut)) -> Result {
    let old = key
        .get::<Counter>()
        .map_err(|error| error.in_key(key.name().bytes()))?
        .inspect(|old| union.absorb(old));
    let merged = union.finish().unwrap_or_default();
    if old != Some(&merged) {
        *key.holding_or_set(Counter::default)? = merged;
        propagate(&key);
        key.commit(c"hll.merge");
    }
    Ok(())
}

fn propagate_value(key: &KeyMut, server: &Server) {
    key.holding::<Counter>().inspect(|counter| {
        server.propagate_value::<Counter>(key.name(), &stored::to_flat(*counter))
    });
    key.expiry().inspect(|&unix_ms| server.propagate_expiry(key.name(), unix_ms));
}

/// `HLL.OVERLAP first second`
pub fn overlap(call: &mut Call) -> Result {
    if cluster::are_scattered(call, call.args.clone())? {
        let keys = Scattered::new(call);
        let fetch = async move |topology: &Topology| {
            let groups = keys
                .names
                .iter()
                .map(|name| cluster::by_owner(topology, [name], |name| name))
                .collect::<Result<Vec<_>>>()?;
            keys.fetch(groups.into_iter().flatten().collect()).await
        };
        let job = async move {
            let mut counters = Vec::new();
            for part in cluster::routed(fetch).await? {
                let mut union = Union::default();
                union.absorb_encoded(&part)?;
                counters.push(union.finish().unwrap_or_default());
            }
            Ok(Overlap::between(&counters[0], &counters[1]))
        };
        return call.defer(job, write_overlap);
    }
    let names: [Arg; 2] = [call.args.required()?, call.args.required()?];
    let keys = names.map(|name| call.db.read(name));
    let [first, second] = [0, 1]
        .map(|index| operand(&keys[index]).map_err(|error| error.in_key(names[index].bytes())));
    write_overlap(
        &mut call.reply,
        Overlap::between(&first?.unwrap_or_default(), &second?.unwrap_or_default()),
    );
    Ok(())
}

fn write_overlap(reply: &mut Reply, overlap: Overlap) {
    reply.map(4);
    reply.field(c"intersection").count(overlap.intersection);
    reply.field(c"union").count(overlap.union);
    reply.field(c"jaccard").double(overlap.jaccard());
    reply.field(c"margin").count(overlap.margin);
}
