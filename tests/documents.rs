//! Runs every transcript in the README and the docs.
//!
//! A transcript is a `text` block of `> command` lines, each followed by its reply on one line.
//! In a reply, `~n` stands for a number within a tenth of `n`.

use crate::harness::Server;
use std::fs;
use std::path::Path;

fn words(reply: &str) -> Vec<String> {
    reply.replace('[', " [ ").replace(']', " ] ").split_whitespace().map(String::from).collect()
}

fn agrees(shown: &str, actual: &str) -> bool {
    match (shown.strip_prefix('~').map(str::parse::<f64>), actual.parse::<f64>()) {
        (Some(Ok(about)), Ok(actual)) => (actual - about).abs() <= about.abs() / 10.0,
        (None, Ok(actual)) => shown.parse() == Ok(actual),
        _ => shown == actual,
    }
}

#[test]
fn transcripts_are_true() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let server = Server::start();
    let (mut client, mut commands_run) = (server.client(), 0);
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        for transcript in
            text.split("```text\n> ").skip(1).map(|rest| rest.split_once("```").unwrap().0)
        {
            client.check("FLUSHALL", "OK");
            for (command, shown) in
                transcript.split("\n> ").map(|step| step.split_once('\n').unwrap())
            {
                let actual = client.run(command);
                let (shown_words, actual_words) = (words(shown), words(&actual));
                let same = shown_words.len() == actual_words.len()
                    && shown_words
                        .iter()
                        .zip(&actual_words)
                        .all(|(shown, actual)| agrees(shown, actual));
                assert!(same, "{}: {command} gave {actual}, not {shown}", page.display());
                commands_run += 1;
            }
        }
    }
    assert!(commands_run > 0);
}
