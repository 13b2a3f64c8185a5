//! Truncated and damaged payloads give an error or a valid value.

use super::effort;
use super::grammar::damage;
use crate::harness::{Client, Server, Setup, items};
use crate::samples;

/// Every truncation of a short payload, a spread of those of a long one, and seeded damage.
fn variants(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let (mut random, rounds) = (
        fastrand::Rng::with_seed(bytes.len() as u64),
        effort(300, 20_000) * 20_000 / bytes.len().max(20_000),
    );
    let truncated = (0..bytes.len())
        .step_by(bytes.len() / (3 * rounds + 1) + 1)
        .map(|len| bytes[..len].to_vec());
    truncated.chain(std::iter::repeat_with(move || damage(bytes, &mut random)).take(rounds))
}

/// Junk would fill the gigabytes that the server itself allocates for a damaged length.
fn start() -> Server {
    Setup::default()
        .without_junk()
        .config("rdbcompression no")
        .config("maxmemory 128mb")
        .config("loglevel warning")
        .start()
}

/// Whatever `key` now holds must answer, change, and survive being saved.
fn exercise(client: &mut Client, sample: &samples::Sample, key: &str) {
    sample
        .reads
        .iter()
        .chain([&sample.write])
        .filter(|command| !command.is_empty())
        .for_each(|command| _ = client.run(&command.replace("{}", key)));
    if client.run(&format!("MEMORY USAGE {key}")).parse().is_ok_and(|bytes: u64| bytes < 10_000_000)
        && let redis::Value::BulkString(payload) = client.call("DUMP", &[key.as_bytes()])
    {
        assert_eq!(
            client.run_with("RESTORE again 0", &[&payload, b"REPLACE"]),
            "OK",
            "{}",
            sample.name
        );
    }
    client.ok(&format!("DEL {key} again"));
}

fn assert_memory_stayed_in_proportion(server: &Server) {
    assert!(server.peak_resident_bytes() < 400 << 20);
}

#[test]
fn restore_payloads_with_a_valid_checksum() {
    /// The value's kind and its type's id, which are the server's to check.
    const HEAD: usize = 10;
    let (server, checksum) = (start(), crc::Crc::<u64>::new(&crc::CRC_64_REDIS));
    let mut client = server.client();
    for sample in samples::all() {
        (sample.build)(&mut client, sample.name);
        let payload = client.bytes("DUMP", &[sample.name.as_bytes()]);
        let (fields, version) = payload[HEAD..payload.len() - 8].split_last_chunk::<2>().unwrap();
        for (number, fields) in [fields.to_vec()].into_iter().chain(variants(fields)).enumerate() {
            let mut payload = [&payload[..HEAD], &fields, version].concat();
            payload.extend(checksum.checksum(&payload).to_le_bytes());
            match client.run_with("RESTORE damaged 0", &[&payload]) {
                reply if reply == "OK" => exercise(&mut client, sample, "damaged"),
                reply => assert!(
                    number > 0 && reply.contains("Bad data format"),
                    "{}: {reply}",
                    sample.name
                ),
            }
        }
        client.ok("FLUSHALL");
    }
    assert_memory_stayed_in_proportion(&server);
}

#[test]
fn chunks() {
    let server = start();
    let (mut client, mut dumps) = (server.client(), 0);
    for sample in samples::all() {
        let Some(family @ ("BF" | "CF")) = sample.write.split('.').next() else { continue };
        (sample.build)(&mut client, sample.name);
        let chunks = client.scan_dump(&format!("{family}.SCANDUMP {}", sample.name), |_| ());
        dumps += 1;
        for damaged in 0..2 {
            for variant in
                variants(&chunks[damaged].1).take(effort(3_000_000, 1 << 30) / chunks[1].1.len())
            {
                for (number, (cursor, chunk)) in chunks.iter().enumerate() {
                    client.call(
                        &format!("{family}.LOADCHUNK damaged {cursor}"),
                        &[if number == damaged { &variant } else { chunk }],
                    );
                }
                exercise(&mut client, sample, "damaged");
            }
        }
    }
    assert!(dumps > 0);
    assert_memory_stayed_in_proportion(&server);
}

#[test]
fn roaring_blobs() {
    let server = start();
    let (mut client, sample) =
        (server.client(), samples::all().find(|sample| sample.name == "bitmap").unwrap());
    (sample.build)(&mut client, "wide");
    client.ok(&format!("BITS.ADD ids 5 70000 {}", items("", 1000..1100)));
    client.ok("BITS.STORE narrow FROM ids");
    for (key, format) in [("wide", "ROARING64"), ("narrow", "ROARING64"), ("narrow", "ROARING32")] {
        for blob in variants(&client.bytes(&format!("BITS.EXPORT {key} {format}"), &[])) {
            match client.run_with(&format!("BITS.IMPORT damaged {format}"), &[&blob]) {
                reply if reply.starts_with("(error)") => client.check("EXISTS damaged", "0"),
                count => client.check("BITS.COUNT damaged", &count),
            }
            exercise(&mut client, sample, "damaged");
        }
    }
    assert_memory_stayed_in_proportion(&server);
}

#[test]
fn pf_strings() {
    let server = start();
    let (mut client, sample) =
        (server.client(), samples::all().find(|sample| sample.name == "counter-mixed").unwrap());
    for count in [50, 5000] {
        client.ok(&format!("PFADD stock {}", items("i", 0..count)));
        for string in variants(&client.bytes("GET stock", &[])) {
            client.call("SET string", &[&string]);
            let is_refused = client.run("HLL.COUNT string string").starts_with("(error)");
            assert_eq!(client.run("HLL.MERGE merged string") != "OK", is_refused);
            client.run("HLL.COUNT string");
            client.run("HLL.OVERLAP string stock");
            exercise(&mut client, sample, "merged");
        }
    }
}
