//! A user's rules as the server lists them: `on nopass ~app:* +@all (~secret:* -@all +ttl)`.
//!
//! Each group in parentheses is a selector, and so is what stands before the first. A command is
//! allowed if one selector allows it together with all its keys.

use base::glob;
use memchr::memmem;

#[derive(Clone, Copy)]
pub struct Selector<'a>(pub &'a [u8]);

/// No rule holds a space or starts with a parenthesis, though a pattern may contain one.
pub fn selectors(rules: &[u8]) -> impl Iterator<Item = Selector<'_>> {
    let mut start = 0;
    memmem::find_iter(rules, b" (").chain([rules.len()]).map(move |end| {
        let closing = usize::from(start > 0);
        let selector = Selector(&rules[start..end - closing]);
        start = end + 2;
        selector
    })
}

impl<'a> Selector<'a> {
    pub fn rules(self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.0.split(|&byte| byte == b' ')
    }

    pub fn has(self, rule: &str) -> bool {
        self.rules().any(|found| found == rule.as_bytes())
    }

    /// Only Valkey limits a selector to some databases.
    pub fn allows_database(self, database: i32) -> bool {
        let is_it = |number: &[u8]| btoi::btoi(number) == Ok(database);
        match self.rules().find_map(|rule| rule.strip_prefix(b"db=")) {
            Some(list) => list.split(|&byte| byte == b',').any(is_it),
            None => !self.has("resetdbs"),
        }
    }

    /// For Redis 6.2, whose patterns give both reading and writing.
    pub fn matches_key(self, key: &[u8]) -> bool {
        let mut patterns = self.rules().filter_map(|rule| rule.strip_prefix(b"~"));
        patterns.any(|pattern| glob::matches(pattern, key))
    }

    /// Whether it can list every key with `SCAN`, and read each with `DUMP`.
    pub fn reads_everything(self) -> bool {
        let allows = |command: &str| {
            let covering = [command, "@all", "@read", "@keyspace", "@slow"].map(str::as_bytes);
            let mut rules = self.rules().rev().filter_map(<[u8]>::split_first);
            rules.find(|(_, name)| covering.contains(name)).is_some_and(|(sign, _)| *sign == b'+')
        };
        let limits_databases =
            self.rules().any(|rule| rule.starts_with(b"db=") || rule == b"resetdbs");
        (self.has("~*") || self.has("%R~*"))
            && !limits_databases
            && allows("scan")
            && allows("dump")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_end_where_the_next_begins() {
        let found: Vec<_> = selectors(b"on ~a( +@all (~b) db=1,3 +ttl) (~c))").collect();
        let texts: Vec<_> = found.iter().map(|selector| selector.0).collect();
        assert_eq!(texts, [&b"on ~a( +@all"[..], b"~b) db=1,3 +ttl", b"~c)"]);
        assert_eq!(
            [0, 1, 3].map(|database| found[1].allows_database(database)),
            [false, true, true]
        );
    }

    #[test]
    fn only_all_keys_with_scan_and_dump_is_everything() {
        for (rules, expected) in [
            ("on nopass ~* &* +@all", true),
            ("%R~* alldbs -@all +@read", true),
            ("~* +@all -@dangerous -flushall", true),
            ("~* -@all +ping", false),
            ("~* +@all -@keyspace +scan", false),
            ("~public:* +@all", false),
            ("%W~* +@all", false),
            ("~* db=0 +@all", false),
        ] {
            assert_eq!(Selector(rules.as_bytes()).reads_everything(), expected, "{rules}");
        }
    }
}
