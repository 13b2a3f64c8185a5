//! Keeps the bus from being a way around a password. The server checks no more than that a
//! sender's id is known, so each message ends in an HMAC of both nodes' ids and its packet.

use crate::host::bus::NodeId;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const TAG_BYTES: usize = 32;

pub struct Policy {
    /// Empty if there is none.
    pub secret: Vec<u8>,
    /// Whether this node takes only sealed messages.
    pub demands_seal: bool,
}

impl Policy {
    fn mac(&self, from: &NodeId, to: &NodeId, packet: &[u8]) -> Option<Hmac<Sha256>> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.secret)
            .ok()
            .filter(|_| !self.secret.is_empty())?;
        Some(
            mac.chain_update(b"sluicebox").chain_update(from).chain_update(to).chain_update(packet),
        )
    }

    /// Appends the tag, which is zeros if there is no secret.
    pub fn seal(&self, from: &NodeId, to: &NodeId, packet: &mut Vec<u8>) {
        let tag = self
            .mac(from, to, packet)
            .map_or([0; TAG_BYTES], |mac| mac.finalize().into_bytes().into());
        packet.extend(tag);
    }

    /// The length of a message's packet, and whether it is to be trusted.
    pub fn open(&self, from: &NodeId, to: &NodeId, message: &[u8]) -> Option<(usize, bool)> {
        let (packet, tag) = message.split_last_chunk::<TAG_BYTES>()?;
        Some((
            packet.len(),
            !self.demands_seal
                || self.mac(from, to, packet).is_some_and(|mac| mac.verify_slice(tag).is_ok()),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_secret_nodes_and_bytes_are_trusted() {
        let policy = |secret: &str| Policy { secret: secret.into(), demands_seal: true };
        let sealed = |secret: &str| {
            let mut message = b"packet".to_vec();
            policy(secret).seal(&[1; 40], &[2; 40], &mut message);
            message
        };
        let mut message = sealed("secret");
        assert_eq!(policy("secret").open(&[1; 40], &[2; 40], &message), Some((6, true)));
        assert_eq!(policy("other").open(&[1; 40], &[2; 40], &message), Some((6, false)));
        assert_eq!(policy("secret").open(&[2; 40], &[1; 40], &message), Some((6, false)));
        assert_eq!(policy("").open(&[1; 40], &[2; 40], &sealed("")), Some((6, false)));
        message[0] ^= 1;
        assert_eq!(policy("secret").open(&[1; 40], &[2; 40], &message), Some((6, false)));
        assert_eq!(policy("secret").open(&[1; 40], &[2; 40], &message[..31]), None);
    }
}
