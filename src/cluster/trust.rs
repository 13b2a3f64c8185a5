//! Which secret this node seals its messages with, and whether it takes only sealed ones.

use super::{SECRET, SECRET_FILE};
use host::Remembered;
use host::timer::Background;

pub struct Trust {
    /// Empty if there is none.
    pub secret: Vec<u8>,
    pub demands_seal: bool,
}

#[derive(Clone)]
struct ServerSettings {
    password: Vec<u8>,
    has_tls: bool,
}

thread_local!(static SETTINGS: Remembered<ServerSettings> = Remembered::default());

impl Trust {
    /// The bus must give nobody more than a connection with no password would. With TLS, the server
    /// has authenticated the other nodes.
    pub fn present(background: &mut Background) -> Self {
        let own = [&SECRET, &SECRET_FILE].map(|setting| setting.secret());
        if let Some(secret) = own.into_iter().find(|secret| !secret.is_empty()) {
            return Self { secret, demands_seal: true };
        }
        let Background { db, server } = background;
        let read = || {
            let passwords = ["masterauth", "requirepass"].map(|name| db.config(name));
            ServerSettings {
                password: passwords.into_iter().find(|it| !it.is_empty()).unwrap_or_default(),
                has_tls: db.config("tls-cluster") == b"yes",
            }
        };
        let ServerSettings { password, has_tls } = SETTINGS.with(|it| it.get(server, read));
        Self { secret: password, demands_seal: !has_tls && !background.is_open_to_anyone() }
    }
}
