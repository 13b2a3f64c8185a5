//! A double is the same number whichever protocol carries it, and whoever formats it.

use crate::harness::{Server, text};
use redis::Value;

/// The number at `path` in a reply, once it is the same in RESP2 and RESP3, and to Lua in both.
#[track_caller]
fn agreed_number(server: &Server, command: &str, path: &[usize]) -> f64 {
    let [resp2, resp3] = [server.client(), server.resp3_client()].map(|mut client| {
        let reply = client.call(command, &[]);
        path.iter().fold(&reply, |reply, &index| &reply.as_sequence().unwrap()[index]).clone()
    });
    let Value::Double(number) = resp3 else { panic!("{command} gave {resp3:?} in RESP3") };
    assert!(matches!(resp2, Value::BulkString(_)), "{command} gave {resp2:?} in RESP2");
    assert_eq!(text(&resp2).parse(), Ok(number), "{command} in RESP2");

    let indexes: String = path.iter().map(|index| format!("[{}]", index + 1)).collect();
    for (protocol, field) in [(2, ""), (3, ".double")] {
        let script = format!(
            "redis.setresp({protocol}) \
             return string.format('%.17g', tonumber(redis.call(unpack(ARGV)){indexes}{field}))"
        );
        let words: Vec<_> =
            [&script, "0"].into_iter().chain(command.split(' ')).map(str::as_bytes).collect();
        let reply = server.client().run_with("EVAL", &words);
        assert_eq!(reply.parse(), Ok(number), "{command} gave {reply} to Lua in RESP{protocol}");
    }
    number
}

#[test]
fn an_observation_comes_back_exactly() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("TDIGEST.CREATE k");
    let whole = [0.0, 3.0, 1e15, 9_007_199_254_740_992.0];
    // The module formats fractions from 0.001 to 1e15 itself.
    let fractional = [0.1, 4.5, 1.0 / 3.0, 0.001, 999_999_999_999_999.9, 1e15 + 0.5];
    let tiny = [0.001_f64.next_down(), 1.5e-7, 1e-300, f64::MIN_POSITIVE];
    let huge = [1e19, 1.234_567_890_123_456_7e300, f64::MAX];
    for size in [&whole[..], &fractional, &tiny, &huge].concat() {
        for value in [size, -size] {
            client.ok("TDIGEST.RESET k");
            client.ok(&format!("TDIGEST.ADD k {value:e}"));
            assert_eq!(agreed_number(&server, "TDIGEST.MIN k", &[]), value);
        }
    }
}

#[test]
fn a_position_is_the_same_to_every_client() {
    let server = Server::start();
    let mut client = server.client();
    for position in [[0.0, 0.0], [180.0, 90.0], [-180.0, -90.0], [2.35, -48.85], [-1e-9, 0.0009]] {
        client.ok(&format!("GEO.ADD k {} {} m", position[0], position[1]));
        for (axis, degrees) in position.into_iter().enumerate() {
            let stored = agreed_number(&server, "GEO.POS k m", &[0, axis]);
            assert!((stored - degrees).abs() < 1e-5, "{degrees} became {stored}");
        }
    }
}
