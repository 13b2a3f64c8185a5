//! `SLOT.*`: hash slots, with or without a cluster.

use crate::host::{Call, Command, Family, Result};
use crate::structures::slot::slot_of;

pub static FAMILY: Family = Family {
    name: "slot",
    commands: &[Command {
        name: c"SLOT.OF",
        arity: -2,
        flags: c"fast allow-loading allow-stale",
        categories: "fast",
        keys: &[],
        syntax: "name...",
        summary: "Returns the hash slot of each key name, as CLUSTER KEYSLOT would.",
        handler: of,
    }],
    ..Family::EMPTY
};

fn of(call: &mut Call) -> Result {
    call.reply.array(call.args.len());
    call.args.bytes().for_each(|name| call.reply.count(slot_of(name)));
    Ok(())
}
