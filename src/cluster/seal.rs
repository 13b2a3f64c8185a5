//! Keeps the bus from being a way around a password. The server checks no more than that a
//! sender's id is known, so each message ends in an HMAC of both nodes' ids and its packet.

use hmac::{Hmac, KeyInit, Mac};
use host::bus::NodeId;
use sha2::Sha256;

const TAG_BYTES: usize = 32;

/// `None` for an empty secret.
fn mac(secret: &[u8], from: &NodeId, to: &NodeId, packet: &[u8]) -> Option<Hmac<Sha256>> {
    let mac = Hmac::<Sha256>::new_from_slice(secret).ok().filter(|_| !secret.is_empty())?;
    Some(mac.chain_update(b"sluicebox").chain_update(from).chain_update(to).chain_update(packet))
}

/// Appends the tag, which is zeros if the secret is empty.
pub fn close(secret: &[u8], from: &NodeId, to: &NodeId, packet: &mut Vec<u8>) {
    let tag = mac(secret, from, to, packet)
        .map_or([0; TAG_BYTES], |mac| mac.finalize().into_bytes().into());
    packet.extend(tag);
}

/// The length of a message's packet, and whether it is to be trusted. `demanded` is the secret, if
/// this node takes only sealed messages.
pub fn open(
    demanded: Option<&[u8]>,
    from: &NodeId,
    to: &NodeId,
    message: &[u8],
) -> Option<(usize, bool)> {
    let (packet, tag) = message.split_last_chunk::<TAG_BYTES>()?;
    let fits =
        |secret| mac(secret, from, to, packet).is_some_and(|mac| mac.verify_slice(tag).is_ok());
    Some((packet.len(), demanded.is_none_or(fits)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_secret_nodes_and_bytes_are_trusted() {
        let sealed = |secret: &str| {
            let mut message = b"packet".to_vec();
            close(secret.as_bytes(), &[1; 40], &[2; 40], &mut message);
            message
        };
        let mut message = sealed("secret");
        assert_eq!(open(Some(b"secret"), &[1; 40], &[2; 40], &message), Some((6, true)));
        assert_eq!(open(Some(b"other"), &[1; 40], &[2; 40], &message), Some((6, false)));
        assert_eq!(open(Some(b"secret"), &[2; 40], &[1; 40], &message), Some((6, false)));
        assert_eq!(open(Some(b""), &[1; 40], &[2; 40], &sealed("")), Some((6, false)));
        message[0] ^= 1;
        assert_eq!(open(Some(b"secret"), &[1; 40], &[2; 40], &message), Some((6, false)));
        assert_eq!(open(Some(b"secret"), &[1; 40], &[2; 40], &message[..31]), None);
    }
}
