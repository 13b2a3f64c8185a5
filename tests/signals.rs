//! A change reaches `WATCH`, client caches and keyspace events; nothing else does.

use crate::harness::{Server, Setup};
use crate::samples;

#[test]
fn reads_are_silent() {
    let server = Server::start();
    samples::build_all(&server);
    for sample in samples::all() {
        server.client().assert_silent(sample.name, |client| _ = sample.state(client, sample.name));
    }
}

#[test]
fn writes_abort_watch_and_emit_an_event() {
    let server = Setup::default().config("notify-keyspace-events KA").start();
    samples::build_all(&server);
    let mut client = server.client();
    for sample in samples::all().filter(|sample| !sample.write.is_empty()) {
        let mut listener = server.client();
        listener.ok(&format!("SUBSCRIBE __keyspace@0__:{}", sample.name));
        client.check(&format!("WATCH {}", sample.name), "OK");
        client.ok(&sample.write.replace("{}", sample.name));
        client.check("MULTI", "OK");
        client.check("EXEC", "(nil)");
        let command = sample.write.split(' ').next().unwrap().to_lowercase();
        assert_eq!(
            listener.receive_text(),
            format!("message __keyspace@0__:{} {command}", sample.name)
        );
    }
}

#[test]
fn writes_that_change_nothing_are_silent() {
    let server = Server::start();
    let mut client = server.client();
    let cases: [(&str, &[&str]); 4] = [
        (
            "BF.ADD k a",
            &[
                "BF.ADD k a",
                "BF.MADD k a a",
                "BF.INSERT k EX 5 LINES a",
                "BF.RESERVE k 0.1 5",
                "BF.MERGE k k",
                "HLL.ADD k a",
            ],
        ),
        (
            "HLL.ADD k a",
            &[
                "HLL.ADD k a",
                "HLL.ADD k",
                "HLL.INSERT k EX 5 ITEMS a",
                "HLL.MERGE k k missing",
                "BF.ADD k a",
            ],
        ),
        (
            "CL.THROTTLE k 0 1 900",
            &[
                "CL.THROTTLE k 0 1 900",
                "CL.THROTTLE k 0 1 900 0",
                "CL.ACQUIRE fresh GCRA 5 1000 1 k GCRA 1 900000 1",
            ],
        ),
        (
            "CL.WINDOW k 1 900",
            &[
                "CL.WINDOW k 1 900",
                "CL.WINDOW k 1 900 0",
                "CL.WINDOW fresh 1 900 -1",
                "CL.PEEK k WINDOW 5 900000 1",
            ],
        ),
    ];
    for (creation, no_ops) in cases {
        client.check("FLUSHALL", "OK");
        client.ok(creation);
        client
            .assert_silent("k", |client| no_ops.iter().for_each(|command| _ = client.run(command)));
    }
}
