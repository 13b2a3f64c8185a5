use crate::bench::{Bench, Peer, Row, Work};
use crate::harness::{Client, Cluster, Server, items};
use crate::pipeline::Pipeline;
use crate::wall::{in_turn, longest_ping_ms, plain_setup, seconds};
use fearless_simd::{Level, dispatch};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

const BYTES: usize = 12_500_000;
const DAYS: usize = 30;

fn half_full(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; BYTES];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn sparse(seed: u64) -> Vec<u8> {
    let (mut bytes, mut random) = (vec![0; BYTES], fastrand::Rng::with_seed(seed));
    (0..100_000).for_each(|_| bytes[random.usize(..BYTES)] |= 1 << random.u8(..8));
    bytes
}

/// Day 0 is the base. The days are dealt round the three nodes.
fn day(kind: &str, day: usize) -> String {
    format!("{}{kind}:{day}", Cluster::TAGS[day % 3])
}

fn days(kind: &str) -> String {
    (0..=DAYS).map(|number| day(kind, number)).collect::<Vec<_>>().join(" ")
}

pub fn run(bench: &mut Bench) {
    bench.compare(
        "BITS.COUNT a AND b, 12.5 MB each, a KB",
        (Peer::Stock, "BITOP, BITCOUNT, DEL"),
        5.0,
        || {
            let mut setup = Pipeline::default();
            [("SET a", 1), ("SET b", 2)]
                .into_iter()
                .for_each(|(command, seed)| setup.push(command, [half_full(seed)]));
            Row {
                units: 50 * BYTES as u64 / 1000,
                ours: Work {
                    setup: setup.clone(),
                    timed: Pipeline::of(["BITS.COUNT a AND b"; 50]),
                },
                theirs: Work {
                    setup,
                    timed: Pipeline::of(
                        ["BITOP AND both a b", "BITCOUNT both", "DEL both"].repeat(50),
                    ),
                },
                floor: None,
            }
        },
    );
    if bench.wants("BITS on 3 primaries") {
        across_nodes(bench, Cluster::of(vec![plain_setup(); 3]));
    }
    if bench.wants("HLL.COUNT on 3 primaries") {
        counters_across_nodes(bench, Cluster::of(vec![plain_setup(); 3]));
    }
}

fn across_nodes(bench: &Bench, mut cluster: Cluster) {
    for number in 0..=DAYS {
        cluster.call(&format!("SET {}", day("full", number)), &[&half_full(number as u64)]);
        cluster.call(&format!("SET {}", day("sparse", number)), &[&sparse(number as u64)]);
        cluster.ok(&format!(
            "BITS.STORE {} FROM {}",
            day("compressed", number),
            day("sparse", number)
        ));
    }
    let mut client = cluster.nodes[0].tcp_client();
    let mut retention =
        |kind| 1e3 * seconds(|| client.ok(&format!("BITS.RETENTION {}", days(kind))));
    let mut downloader = Downloader::new(&cluster);
    let sent = || {
        cluster
            .nodes
            .iter()
            .map(|node| node.client().info_number("sluicebox_cluster_bytes_sent"))
            .sum::<i64>() as f64
    };
    let report = |name: &str, against, figures, goal| {
        bench.report(&format!("BITS on 3 primaries: {name}"), against, figures, None, goal)
    };

    let figures = in_turn(2, |ours| {
        if ours { retention("full") } else { 1e3 * seconds(|| downloader.retention("full")) }
    });
    report("30-day retention, wall ms", "GETs, and AND in the client", figures, 3.0);
    let before = sent();
    retention("full");
    report(
        "30-day retention, MB moved",
        "the same",
        [(sent() - before) / 1e6, ((DAYS + 1) * BYTES) as f64 / 1e6],
        5.0,
    );
    let figures = in_turn(2, |ours| {
        if ours {
            retention("compressed")
        } else {
            1e3 * seconds(|| downloader.retention("sparse"))
        }
    });
    report(
        "100,000 ids a day, compressed, wall ms",
        "GETs of strings, and AND in the client",
        figures,
        20.0,
    );
    let figures = in_turn(2, |ours| retention(if ours { "compressed" } else { "full" }));
    report(
        "100,000 ids a day, compressed, wall ms",
        "our retention on half-full strings",
        figures,
        20.0,
    );
    let figures = in_turn(2, |ours| retention(if ours { "compressed" } else { "sparse" }));
    report(
        "100,000 ids a day, compressed, wall ms",
        "our retention on strings of those ids",
        figures,
        20.0,
    );

    let union = days("full").replace(' ', " XOR ");
    for (job, command) in [
        ("retention", format!("BITS.RETENTION {}", days("full"))),
        ("a count over 31 days", format!("BITS.COUNT {union}")),
        ("a store of 31 days", format!("BITS.STORE {{b}}result FROM {union}")),
    ] {
        let longest = longest_ping_ms(&cluster.nodes, || client.ok(&command));
        report(&format!("longest PING during {job}, ms"), "the bound", [longest, 10.0], 1.0);
    }
}

/// Retention as an application does it without the module, into buffers that it keeps.
struct Downloader {
    nodes: Vec<BufReader<TcpStream>>,
    buffers: [Vec<u8>; 2],
}

impl Downloader {
    fn new(cluster: &Cluster) -> Self {
        let nodes = cluster
            .nodes
            .iter()
            .map(|node| BufReader::new(TcpStream::connect(("127.0.0.1", node.port)).unwrap()))
            .collect();
        Self { nodes, buffers: [vec![0; BYTES + 2], vec![0; BYTES + 2]] }
    }

    fn retention(&mut self, kind: &str) {
        for number in 0..=DAYS {
            let node = &mut self.nodes[number % 3];
            node.get_mut().write_all(format!("GET {}\r\n", day(kind, number)).as_bytes()).unwrap();
            node.read_line(&mut String::new()).unwrap();
            node.read_exact(&mut self.buffers[number.min(1)]).unwrap();
            let [base, day] = self.buffers.each_ref().map(|buffer| buffer.as_chunks().0);
            let both = |(base, day): (&[u8; 8], &[u8; 8])| {
                u64::from((u64::from_ne_bytes(*base) & u64::from_ne_bytes(*day)).count_ones())
            };
            std::hint::black_box(
                dispatch!(Level::new(), _simd => base.iter().zip(day).map(both).sum::<u64>()),
            );
        }
    }
}

fn counters_across_nodes(bench: &Bench, mut cluster: Cluster) {
    for (number, (add, kind)) in (0..DAYS)
        .flat_map(|number| [("HLL.ADD", "ours"), ("PFADD", "stock")].map(|side| (number, side)))
    {
        cluster.ok(&format!(
            "{add} {} {}",
            day(kind, number),
            items("u", 10_000 * number as u64..10_000 * number as u64 + 50_000)
        ));
    }
    let mut clients: Vec<Client> = cluster.nodes.iter().map(Server::tcp_client).collect();
    let ours = format!(
        "HLL.COUNT {}",
        (0..DAYS).map(|number| day("ours", number)).collect::<Vec<_>>().join(" ")
    );
    let figures = in_turn(100, |is_ours| {
        1e6 * seconds(
            || if is_ours { clients[0].ok(&ours) } else { count_by_copying(&mut clients) },
        )
    });
    bench.report(
        "HLL.COUNT on 3 primaries: 30 days, wall µs",
        "GETs, tagged SETs and PFCOUNT, pipelined",
        figures,
        None,
        2.0,
    );
}

fn count_by_copying(clients: &mut [Client]) {
    for (node, client) in clients.iter_mut().enumerate() {
        let mut gets = redis::pipe();
        (node..DAYS).step_by(3).for_each(|number| _ = gets.get(day("stock", number)));
        client.0.send_packed_command(&gets.get_packed_pipeline()).unwrap();
    }
    let (mut gather, copies): (_, Vec<_>) =
        (redis::pipe(), (0..DAYS).map(|number| format!("{{b}}copy:{number}")).collect());
    for (number, copy) in copies.iter().enumerate() {
        let redis::Value::BulkString(counter) = clients[number % 3].0.recv_response().unwrap()
        else {
            panic!("no counter")
        };
        gather.set(copy, counter);
    }
    gather.pfcount(&copies).exec(&mut clients[0].0).unwrap();
}
