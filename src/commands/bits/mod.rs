//! `BITS.*`: sets of ids, as compressed bitmaps or stock strings, on any nodes.

mod expression;
mod ids;
mod retention;

pub use expression::Sets;
pub use retention::Days;

use crate::structures::bitmap::{Bitmap, FormatError, Operand};
use host::{Access, Command, Family, Key, Keys, Native, Printable, Refusal, Result, TypeOf};

static BITMAP: TypeOf<Bitmap> = TypeOf::new(c"sbx-bits-", "bitmap");

impl Native for Bitmap {
    fn native_type() -> &'static TypeOf<Self> {
        &BITMAP
    }
}

#[derive(Debug, thiserror::Error)]
enum BitsError {
    #[error("ERR an id must be an integer from 0 to 18446744073709551615, not '{0}'")]
    BadId(Printable),
    #[error("ERR invalid cursor")]
    BadCursor,
    #[error("ERR the operation must be AND, OR, XOR or DIFF, not '{0}'")]
    UnknownOp(Printable),
    #[error("ERR the format must be ROARING32, ROARING64 or STRING, not '{0}'")]
    UnknownFormat(Printable),
    #[error("ERR no such key: the base '{0}'")]
    MissingBase(Printable),
}

impl Refusal for BitsError {}
impl Refusal for FormatError {}

pub static FAMILY: Family = Family {
    name: "bits",
    category: Some(c"bitmap"),
    commands: &[
        Command {
            name: c"BITS.ADD",
            arity: -3,
            flags: c"write deny-oom",
            categories: "write",
            keys: Keys::INSERT,
            syntax: "key id:int...",
            summary: "Adds ids to a compressed bitmap, creating it if need be. Returns how many were new.",
            handler: ids::add,
        },
        Command {
            name: c"BITS.REM",
            arity: -3,
            flags: c"write",
            categories: "write",
            keys: Keys::INSERT,
            syntax: "key id:int...",
            summary: "Removes ids from a compressed bitmap, and deletes it if it is left empty. Returns how many were there.",
            handler: ids::remove,
        },
        Command {
            name: c"BITS.HAS",
            arity: -3,
            flags: c"readonly fast",
            categories: "read fast",
            keys: Keys::READ,
            syntax: "key id:int...",
            summary: "Returns whether a bitmap has each id.",
            handler: ids::has,
        },
        Command {
            name: c"BITS.SCAN",
            arity: -3,
            flags: c"readonly",
            categories: "read slow",
            keys: Keys::READ,
            syntax: "key cursor:int [COUNT count:int]",
            summary: "Returns the next cursor and ids of a bitmap, in ascending order.",
            handler: ids::scan,
        },
        Command {
            name: c"BITS.COUNT",
            arity: -2,
            flags: c"readonly",
            categories: "read slow",
            keys: &[Keys::every(2, 1, Access::Read).in_any_slots()],
            syntax: "key [<AND | OR | XOR | DIFF> operand:key]...",
            summary: "Returns the size of a bitmap, or of an expression over bitmaps, applied left to right.",
            handler: expression::count,
        },
        Command {
            name: c"BITS.STORE",
            arity: -4,
            flags: c"write deny-oom",
            categories: "write slow",
            keys: &[Keys::one(1, Access::Insert).in_any_slots(), Keys::every(2, 3, Access::Read)],
            syntax: "destination:key FROM key [<AND | OR | XOR | DIFF> operand:key]...",
            summary: "Stores an expression over bitmaps as a compressed bitmap. Returns its size.",
            handler: expression::store,
        },
        Command {
            name: c"BITS.RETENTION",
            arity: -3,
            flags: c"readonly",
            categories: "read slow",
            keys: &[Keys::every(1, 1, Access::Read).in_any_slots()],
            syntax: "base:key day:key...",
            summary: "Returns the size of a base bitmap, and how much of it each other bitmap has.",
            handler: retention::retention,
        },
        Command {
            name: c"BITS.EXPORT",
            arity: 3,
            flags: c"readonly",
            categories: "read slow",
            keys: Keys::READ,
            syntax: "key <ROARING32 | ROARING64 | STRING>",
            summary: "Returns a bitmap in a portable Roaring format, or as a stock string.",
            handler: ids::export,
        },
        Command {
            name: c"BITS.IMPORT",
            arity: 4,
            flags: c"write deny-oom",
            categories: "write slow",
            keys: Keys::INSERT,
            syntax: "key <ROARING32 | ROARING64 | STRING> blob",
            summary: "Replaces a compressed bitmap with the ids of a blob. Returns how many there are.",
            handler: ids::import,
        },
    ],
    types: &[BITMAP.erased()],
    ..Family::EMPTY
};

/// A key as an operand; `None` if it is missing.
fn operand<'k>(key: &'k Key) -> Result<Option<Operand<'k>>> {
    match key.string() {
        Some(string) => Ok(Some(Operand::String(string))),
        None => Ok(key.get()?.map(Operand::Compressed)),
    }
}
