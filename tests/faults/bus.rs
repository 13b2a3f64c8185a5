//! Messages put on the bus of the test's own cluster, in a node's name.

use super::effort;
use super::grammar::damage;
use crate::harness::{Cluster, LONGEST_WAIT, Setup, wait_until};
use std::io::{ErrorKind, Write};
use std::net::TcpStream;

/// The bus's envelope around a message for the module.
fn envelope(sender: &str, message: &[u8]) -> Vec<u8> {
    const HEADER_BYTES: usize = 2256;
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let module = b"sluicebox".iter().fold(0, |id, letter| {
        id << 6 | ALPHABET.iter().position(|known| known == letter).unwrap() as u64
    }) << 10;
    let mut bytes = b"RCmb".to_vec();
    bytes.extend(((HEADER_BYTES + 13 + message.len()) as u32).to_be_bytes());
    // The protocol's version, a port, and the type of module messages.
    bytes.extend([0, 1, 0, 0, 0, 9]);
    bytes.resize(40, 0);
    bytes.extend(sender.as_bytes());
    bytes.resize(HEADER_BYTES, 0);
    [&bytes[..], &module.to_le_bytes(), &(message.len() as u32).to_be_bytes(), &[1], message]
        .concat()
}

fn numbers(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn field(bytes: &[u8]) -> Vec<u8> {
    [&numbers(&[bytes.len() as u64]), bytes].concat()
}

/// An unsealed request in one packet.
fn message(call: u64, request: &[u8]) -> Vec<u8> {
    [&[1, 1, 0][..], &numbers(&[call, 0, request.len() as u64, 0]), request, &[0; 32]].concat()
}

fn request(service: u64, arguments: &[u8], body: &[u8]) -> Vec<u8> {
    [&numbers(&[service, 0])[..], &field(arguments), body].concat()
}

fn send(cluster: &Cluster, messages: impl Iterator<Item = Vec<u8>>) -> TcpStream {
    let connect = || {
        let bus = TcpStream::connect(("127.0.0.1", cluster.nodes[0].port + 10_000)).unwrap();
        bus.set_write_timeout(Some(LONGEST_WAIT)).unwrap();
        bus
    };
    let (mut bus, sender) = (connect(), cluster.id(1));
    for message in messages {
        // The node closes the link when the real one in that name is made anew.
        if let Err(error) = bus.write_all(&envelope(&sender, &message)) {
            assert_ne!(error.kind(), ErrorKind::WouldBlock, "the node has stopped reading");
            bus = connect();
        }
    }
    bus
}

#[test]
fn only_a_sealed_request_is_answered_where_clients_must_authenticate() {
    for password in [None, Some("password".to_owned())] {
        let setup = Setup { password: password.clone(), ..Setup::default() };
        let mut cluster = Cluster::of(vec![
            password.iter().fold(setup, |setup, password| setup
                .config(&format!("requirepass {password}")));
            3
        ]);
        cluster.call("SET {b}", &[&[0x55; 20_000]]);
        let _link = send(
            &cluster,
            [message(1, &request(1, &[numbers(&[1]), field(b"{b}")].concat(), b""))].into_iter(),
        );
        let sent = || cluster.nodes[0].client().info_number("sluicebox_cluster_bytes_sent");
        wait_until("the node has reacted", || sent() > 0);
        assert_eq!(sent() > 20_000, password.is_none());
    }
}

#[test]
fn damaged_messages_change_nothing_and_leak_nothing() {
    let mut cluster = Cluster::of(vec![Setup::default().load_arguments("cluster-timeout 500"); 3]);
    ["SETBIT {b}s 9 1", "BITS.ADD {b}c 9 70000", "HLL.ADD {b}h a", "BITS.ADD {c} 9"]
        .into_iter()
        .for_each(|command| cluster.ok(command));
    let roaring = cluster.nodes[0].client().bytes("BITS.EXPORT {b}c ROARING32", &[]);
    let cursor = crate::slot::page(&cluster.call("SLOT.SCAN 0 COUNT 1", &[])).unwrap().0;
    let (names, filters) =
        ([field(b"{b}s"), field(b"{b}c")].concat(), [field(b"MATCH"), field(b"*")].concat());
    let requests = [
        request(1, &[&numbers(&[2])[..], &names].concat(), b""),
        request(
            2,
            &names,
            &[numbers(&[0]), field(&roaring), numbers(&[3]), field(b"dense")].concat(),
        ),
        request(3, &field(b"{b}h"), b""),
        request(4, &[field(cursor.as_bytes()), numbers(&[10]), filters.clone()].concat(), b""),
        request(5, &[numbers(&[10, 0, 0]), filters].concat(), b""),
    ];
    let (digest, mut random) = (cluster.run("DEBUG DIGEST"), fastrand::Rng::with_seed(1));
    let truncated =
        requests.iter().flat_map(|request| (0..=request.len()).map(|len| request[..len].to_vec()));
    let damaged: Vec<_> = requests
        .iter()
        .cycle()
        .take(effort(3000, 300_000))
        .map(|request| damage(request, &mut random))
        .collect();
    let whole = truncated.chain(damaged).zip(0..).map(|(request, call)| message(call, &request));
    let _link = send(&cluster, whole.flat_map(|message| [damage(&message, &mut random), message]));
    wait_until("the node has answered many", || {
        cluster.nodes[0].client().info_number("sluicebox_cluster_bytes_sent") > 50_000
    });
    cluster.assert_idle();
    cluster.check("DEBUG DIGEST", &digest);
    wait_until("the node works with the others", || cluster.run("BITS.COUNT {b}c AND {c}") == "1");
}
