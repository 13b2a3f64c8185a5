//! Geo indexes.

use super::Sample;
use crate::harness::Client;

const READS: &[&str] = &[
    "GEO.CARD {}",
    "GEO.POS {} m0 m7 late absent",
    "GEO.HASH {} m0 m7",
    "GEO.DIST {} m0 m7",
    "GEO.SCAN {} 0 COUNT 20",
    "GEO.SEARCH {} FROMLONLAT 10 10 COUNT 30 WITHDIST WITHHASH",
    "GEO.SEARCH {} FROMLONLAT 10 10 BYRADIUS 3000 km COUNT 30 ANY",
];

const fn index(name: &'static str, build: fn(&mut Client, &str)) -> Sample {
    Sample { name, build, write: "GEO.ADD {} EX 9000 10 10 late", reads: READS }
}

/// Members on a few hundred spots, whose names start with `prefix`.
fn members(prefix: &str, count: i32) -> String {
    (0..count).map(|n| format!("{} {} {prefix}{n} ", n % 19 * 20 - 180, n % 17 * 10 - 80)).collect()
}

pub const SAMPLES: &[Sample] = &[
    index("geo-single", |client, key| client.ok(&format!("GEO.ADD {key} 180 90 m0"))),
    index("geo-few", |client, key| {
        client.ok(&format!("GEO.ADD {key} {}", members("m", 15)));
        client.ok(&format!("GEO.REM {key} m3"));
    }),
    index("geo-churned", |client, key| {
        client.ok(&format!("GEO.ADD {key} {}", members("m", 4000)));
        client.ok(&format!("GEO.ADD {key} EX 9000 {}", members(&"long".repeat(12), 300)));
        client.ok(&format!("GEO.ADD {key} XX PX 9000000 0 -90 m0 5 5 m1"));
        client.ok(&format!("GEO.REM {key} m2 m3 m3999"));
    }),
    index("geo-churned-few", |client, key| {
        client.ok(&format!("GEO.ADD {key} {}", members("m", 5)));
        client.ok(&format!("GEO.ADD {key} EX 9000 5 5 m1 6 6 m9"));
    }),
    index("geo-churned-long-name", |client, key| {
        client.ok(&format!("GEO.ADD {key} EX 9000 1 1 m0 2 2 {}", "long".repeat(40)));
    }),
    index("geo-imported", |client, key| {
        client.ok(&format!("GEOADD {key}:stock {}", members("m", 300)));
        client.ok(&format!("GEO.IMPORT {key} {key}:stock"));
    }),
];
