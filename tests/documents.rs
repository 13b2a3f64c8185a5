//! Runs every transcript in the README and the docs.
//!
//! A transcript is a `text` block of `> command` lines, each followed by its reply on one line.
//! In a reply, `~n` stands for a number within a tenth of `n`.

use crate::harness::{Cluster, Server};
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

/// Runs a page's transcripts, each after `FLUSHALL`. Returns how many commands they have.
fn check_page(page: &Path, mut run: impl FnMut(&str) -> String) -> usize {
    let (text, mut commands_run) = (fs::read_to_string(page).unwrap(), 0);
    for transcript in
        text.split("```text\n> ").skip(1).map(|rest| rest.split_once("```").unwrap().0)
    {
        run("FLUSHALL");
        for (command, shown) in transcript.split("\n> ").map(|step| step.split_once('\n').unwrap())
        {
            let actual = run(command);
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
    commands_run
}

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn transcripts_are_true() {
    let pages =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages
        .chain([Path::new(ROOT).join("README.md")])
        .filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let server = Server::start();
    let mut client = server.client();
    assert!(pages.map(|page| check_page(&page, |command| client.run(command))).sum::<usize>() > 0);
}

#[test]
fn the_cluster_page_and_the_recipes_are_true_in_a_cluster_too() {
    let mut cluster = Cluster::start();
    for page in ["docs/cluster.md", "docs/recipes.md"] {
        let run = |command: &str| {
            if command == "FLUSHALL" {
                cluster.everywhere(command);
            }
            cluster.run(command)
        };
        assert!(check_page(&Path::new(ROOT).join(page), run) > 0);
    }
}
