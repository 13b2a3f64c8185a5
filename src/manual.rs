//! Writes the files that come from the command table, and fails when one is stale.

use crate::FAMILIES;
use host::{Command, Family, LOAD};

const INTRODUCTION: &str = "# Commands

`make docs` writes this page from the command table. `[a]` is optional, `a | b` is a choice, `<a b>` is a
group and `a...` is one or more. Keywords work in any letter case; keys and items are any bytes.
";

const INTERNAL: &str = "
## Internal

Replicas and AOFs receive these in place of commands whose outcome depends on a setting or the clock. Programs
have no need of them. [formats.md](formats.md) describes their arguments.
";

fn entry(command: &Command, family: Option<&Family>) -> String {
    let name = command.name.to_string_lossy();
    let syntax = [":int", ":double", ":key"]
        .iter()
        .fold(command.syntax.to_owned(), |syntax, kind| syntax.replace(kind, ""));
    let own = family.and_then(|family| family.category?.to_str().ok());
    let categories: Vec<_> =
        command.categories.split(' ').chain(own).map(|category| format!("@{category}")).collect();
    format!(
        "\n### {name}\n\n    {name} {syntax}\n\n{}\nFlags: `{}`. ACL: `{}`.\n",
        command.summary,
        command.flags.to_string_lossy(),
        categories.join(" ")
    )
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for family in FAMILIES.iter().filter(|family| !family.commands.is_empty()) {
        let (title, name) = (family.name.to_uppercase(), family.name);
        page += &format!(
            "\n## {title}\n\n[{name}.md]({name}.md) has the options, replies and limits.\n"
        );
        page.extend(family.commands.iter().map(|command| entry(command, Some(family))));
    }
    page += INTERNAL;
    page.extend(
        [&LOAD]
            .into_iter()
            .chain(FAMILIES.iter().flat_map(|family| family.internal))
            .map(|command| entry(command, None)),
    );
    page
}

/// Every command's name and typed syntax, from which the fault suite draws random commands.
fn table() -> String {
    let commands = FAMILIES
        .iter()
        .flat_map(|family| family.commands.iter().chain(family.internal))
        .chain([&LOAD]);
    commands
        .map(|command| format!("{} {}\n", command.name.to_string_lossy(), command.syntax))
        .collect()
}

#[test]
fn the_generated_files_are_current() {
    for (file, content) in [("docs/commands.md", page()), ("tests/fixtures/commands.txt", table())]
    {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &content).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == content,
            "{file} is stale: run `make docs`"
        );
    }
}
