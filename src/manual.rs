//! Writes `docs/commands.md` from the command table, and fails when the page is stale.

use crate::FAMILIES;
use crate::host::{Command, Family, LOAD};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");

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

#[test]
fn the_command_page_is_current() {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).unwrap() == page(),
        "docs/commands.md is stale: run `make docs`"
    );
}
