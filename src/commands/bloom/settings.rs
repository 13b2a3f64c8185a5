//! The defaults for new filters, under RedisBloom's names.

use crate::structures::bloom::{Layout, MAX_ERROR_RATE, MAX_EXPANSION};
use host::{Domain, Setting};

pub const LAYOUT_NAMES: [&str; 2] = ["sluicebox", "redisbloom"];
pub const LAYOUTS: [Layout; 2] = [Layout::Blocked, Layout::Classic];

pub fn layout_name(layout: Layout) -> &'static str {
    LAYOUT_NAMES[usize::from(layout == Layout::Classic)]
}

const MAX_INITIAL_SIZE: u64 = Layout::Classic.max_capacity();
const EXPANSIONS: Domain = Domain::Integer(0, MAX_EXPANSION as u64);

pub static LAYOUT: Setting = Setting::new("bf-layout", Domain::Choice(&LAYOUT_NAMES), "sluicebox");
pub static ERROR_RATE: Setting =
    Setting::new("bf-error-rate", Domain::Probability(MAX_ERROR_RATE), "0.01")
        .borrowed(Some("ERROR_RATE"));
pub static CAPACITY: Setting =
    Setting::new("bf-initial-size", Domain::Integer(1, MAX_INITIAL_SIZE), "100")
        .borrowed(Some("INITIAL_SIZE"));
pub static EXPANSION: Setting = Setting::new("bf-expansion-factor", EXPANSIONS, "2").borrowed(None);

pub static ALL: &[&Setting] = &[&LAYOUT, &ERROR_RATE, &CAPACITY, &EXPANSION];
