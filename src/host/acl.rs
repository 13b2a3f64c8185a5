//! Access control that the server cannot do for us.

use super::error::HostError;
use super::string::OwnedString;
use super::{Access, Arg, OK, Result, Server};
use base::glob;
use std::ffi::c_int;

impl Server<'_> {
    /// Checks the caller's ACL for keys that the server was not told about.
    pub fn require_access<'a>(
        &self,
        mut keys: impl Iterator<Item = Arg<'a>>,
        access: Access,
    ) -> Result {
        let refused = match offered!(RedisModule_ACLCheckKeyPermissions) {
            _ if self.is_replaying() => None,
            // SAFETY: a server with that function has the others. The user is freed after its use.
            Some(check) => unsafe {
                let name = api!(RedisModule_GetCurrentUserName(self.context));
                // Another module's call has no user.
                if name.is_null() {
                    return Ok(());
                }
                let user = api!(RedisModule_GetModuleUserFromUserName(
                    OwnedString::from_raw(name).as_arg().0
                ));
                let refused = keys.find(|key| {
                    user.is_null() || check(user, key.0, access.permission_flags() as c_int) != OK
                });
                if !user.is_null() {
                    api!(RedisModule_FreeModuleUser(user));
                }
                refused
            },
            None => self.refused_by_listed_rules(keys)?,
        };
        refused.map_or(Ok(()), |key| Err(HostError::NoPermission(key.printable()).into()))
    }

    /// Redis 6.2 has no check to call, so the key patterns are read from `ACL LIST`. It does not
    /// say who runs a script, so there every enabled user must have access.
    fn refused_by_listed_rules<'a>(
        &self,
        mut keys: impl Iterator<Item = Arg<'a>>,
    ) -> Result<Option<Arg<'a>>> {
        // SAFETY: the context is alive, and a name is a new string for us to free.
        let caller = unsafe {
            let name = api!(RedisModule_GetClientUserNameById(
                self.context,
                api!(RedisModule_GetClientId(self.context))
            ));
            (!name.is_null()).then(|| OwnedString::from_raw(name))
        };
        let list = self.require_query(c"ACL", &[b"LIST"])?;
        let users = list.strings().map(|line| line.split(|&byte| byte == b' ').collect::<Vec<_>>());
        let is_suspect = |words: &Vec<&[u8]>| match &caller {
            Some(caller) => words.get(1) == Some(&caller.as_arg().bytes()),
            None => words.get(2) == Some(&&b"on"[..]),
        };
        let suspects: Vec<_> = users.filter(is_suspect).collect();
        let allows = |words: &Vec<&[u8]>, key: Arg| {
            words[2..]
                .iter()
                .filter_map(|word| word.strip_prefix(b"~"))
                .any(|pattern| glob::matches(pattern, key.bytes()))
        };
        Ok(keys
            .find(|&key| suspects.is_empty() || !suspects.iter().all(|words| allows(words, key))))
    }

    /// Whether a client can do nothing until it has authenticated.
    pub fn clients_must_authenticate(&self) -> bool {
        self.query(c"ACL", &[b"GETUSER", b"default"]).is_none_or(|user| {
            let has = |word: &str| user.strings().any(|found| found == word.as_bytes());
            let commands = user.strings().skip_while(|&field| field != b"commands").nth(1);
            !has("on") || !has("nopass") || !commands.is_some_and(|rules| rules.contains(&b'+'))
        })
    }
}
