//! Finds the sessions that have no lifetime, on every node of a cluster, and gives them one.

use redis::cluster::{ClusterClient, ClusterConnection};
use redis::{RedisResult, TypedCommands};
use std::collections::BTreeSet;

/// A set, since a scan may return a key twice.
fn scan(cluster: &mut ClusterConnection, pattern: &str) -> RedisResult<BTreeSet<String>> {
    let (mut cursor, mut keys) = (String::from("0"), BTreeSet::new());
    loop {
        // Any node takes the cursor, which is too long for an integer.
        let (next, page): (String, Vec<String>) = redis::cmd("SLOT.SCAN")
            .arg(&[&cursor, "MATCH", pattern, "COUNT", "100"])
            .query(cluster)?;
        keys.extend(page);
        if next == "0" {
            return Ok(keys);
        }
        cursor = next;
    }
}

fn main() -> RedisResult<()> {
    let url = std::env::var("CLUSTER_URL").unwrap_or("redis://127.0.0.1:7001".into());
    let mut cluster = ClusterClient::new([url])?.get_connection()?;
    let sessions: BTreeSet<_> = (0..1000).map(|n| format!("example:session:{n}")).collect();
    for (number, key) in sessions.iter().enumerate() {
        cluster.set(key, "state")?;
        if number % 4 > 0 {
            cluster.expire(key, 600)?;
        }
    }
    cluster.set("example:not-a-session", "state")?;

    let found = scan(&mut cluster, "example:session:*")?;
    assert_eq!(found, sessions);
    let mut mended = 0;
    for key in &found {
        if cluster.ttl(key)?.raw() == -1 {
            mended += u32::from(cluster.expire(key, 600)?);
        }
    }
    assert_eq!(mended, 250);
    println!("cluster scan: {mended} of {} sessions had no lifetime", found.len());
    Ok(())
}
