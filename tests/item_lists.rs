//! `ITEMS`, `LINES` and `PACKED`.

use crate::harness::{Server, items};

#[test]
fn an_item_is_the_same_in_all_three_forms() {
    let server = Server::start();
    let mut client = server.client();
    let listed = items("é", 1000..1300);
    for command in ["BF.INSERT", "HLL.INSERT"] {
        client.ok(&format!("{command} listed ITEMS {listed}"));
        client.call(&format!("{command} lines lines"), &[listed.replace(' ', "\n").as_bytes()]);
        client.call(&format!("{command} packed Packed 6"), &[listed.replace(' ', "").as_bytes()]);
        let digest = client.run("DEBUG DIGEST-VALUE listed");
        client.check("DEBUG DIGEST-VALUE lines packed", &format!("{digest} {digest}"));
        client.check("FLUSHALL", "OK");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_filter() {
    let server = Server::start();
    let mut client = server.client();
    client.ok("BF.MADD clean a b c");
    let digest = client.run("DEBUG DIGEST-VALUE clean");
    for file in [
        "a\nb\nc\n",
        "a\nb\nc",
        "a \nb\t\r\n  \nc  ",
        "a\r\nb\r\nc\r\n",
        "\u{feff}a\r\nb\nc\r",
        "\n\r\na\n\nb\nc\n\n",
        "\u{feff}\na\n\u{feff}b\nc",
    ] {
        client.bytes("BF.INSERT k LINES", &[file.as_bytes()]);
        assert_eq!(client.run("DEBUG DIGEST-VALUE k"), digest, "{file:?}");
        client.check("DEL k", "1");
    }
}

#[test]
fn blobs_are_answered_with_a_bit_for_each_line_or_item() {
    let server = Server::start();
    let mut client = server.client();
    assert_eq!(client.bytes("BF.INSERT k ERROR 1e-9 LINES", &[b"a\n\nb\na\n"]), [0b1010_0000]);
    assert_eq!(
        client.bytes("BF.CHECK k LINES", &[b"\nx\nb\n\n\n\n\n\na"]),
        [0b0010_0000, 0b1000_0000]
    );
    assert_eq!(client.bytes("BF.CHECK k LINES", &[b""]), [0; 0]);
    client.check("BF.CHECK k ITEMS b x", "1 0");

    let blob: Vec<_> =
        (0..203).map(|position| if position % 7 == 0 { b'a' } else { b'x' }).collect();
    let answers = client.bytes("BF.CHECK k PACKED 1", &[&blob]);
    assert_eq!(client.run_with("SET answers", &[&answers]), "OK");
    client.check("STRLEN answers", "26");
    (0..208).for_each(|position| {
        client.check(
            &format!("GETBIT answers {position}"),
            if position % 7 == 0 && position < 203 { "1" } else { "0" },
        )
    });
}

#[test]
fn a_bad_blob_names_the_cause_and_adds_nothing() {
    let server = Server::start();
    let mut client = server.client();
    for command in ["BF.INSERT k", "BF.CHECK k", "HLL.INSERT k"] {
        for (form, blob, cause) in [
            ("LINES", &b"\xff\xfea\0\n\0"[..], "this is UTF-16"),
            ("LINES", b"\xfe\xff\0a\0\n", "this is UTF-16"),
            ("LINES", b"a\0\n\0", "zero byte at offset 1 suggests UTF-16"),
            ("LINES", b"a\rb\r", "CR alone"),
            ("PACKED 4", b"abcdefghi", "9 bytes is not a whole number of 4-byte items"),
            ("PACKED 0", b"", "width must be an integer from 1"),
            ("LINES a", b"b", "wrong number of arguments"),
        ] {
            client.refuses_with(&format!("{command} {form}"), &[blob], cause);
        }
    }
    client.check("DBSIZE", "0");
}

#[test]
fn a_filter_that_fills_says_how_many_went_in() {
    let server = Server::start();
    let mut client = server.client();
    client.check(
        "BF.INSERT k CAPACITY 3 ERROR 1e-9 NONSCALING PACKED 1 abacde",
        "(error) ERR non scaling filter is full; the first 4 items went in",
    );
    client.check("BF.MEXISTS k a b c d", "1 1 1 0");
}
