//! Encrypts a request so that only its remote server can read it.
//!
//! Orca takes typed text as an argument, which every user of this machine can read, and the remote
//! terminal keeps the echo. So each server makes a key pair that lasts as long as the server, and
//! requests are encrypted for that key (HPKE, RFC 9180).

use rustls::crypto::aws_lc_rs::hpke::DH_KEM_X25519_HKDF_SHA256_CHACHA20_POLY1305 as SUITE;
use rustls::crypto::hpke::{EncapsulatedSecret, Hpke, HpkePrivateKey, HpkePublicKey};
use serde::{Deserialize, Serialize};

const PURPOSE: &[u8] = b"orca-flow request";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PublicKey(Vec<u8>);

pub(crate) struct PrivateKey(HpkePrivateKey);

pub(crate) fn key_pair() -> Result<(PublicKey, PrivateKey), rustls::Error> {
    SUITE.generate_key_pair().map(|(public, private)| (PublicKey(public.0), PrivateKey(private)))
}

impl PublicKey {
    pub(crate) fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let (secret, sealed) = SUITE.seal(PURPOSE, &[], plain, &HpkePublicKey(self.0.clone()))?;
        Ok([secret.0, sealed].concat())
    }
}

impl PrivateKey {
    /// Returns `None` if the request is damaged or was encrypted for another key.
    pub(crate) fn decrypt(&self, encrypted: &[u8]) -> Option<Vec<u8>> {
        const X25519_BYTES: usize = 32;
        let (secret, encrypted) = encrypted.split_at_checked(X25519_BYTES)?;
        SUITE.open(&EncapsulatedSecret(secret.into()), PURPOSE, &[], encrypted, &self.0).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_matching_key_decrypts_a_request() {
        let ((public, private), (_, other)) = (key_pair().unwrap(), key_pair().unwrap());
        let encrypted = public.encrypt(b"a request").unwrap();
        assert_eq!(private.decrypt(&encrypted).unwrap(), b"a request");
        assert_eq!((other.decrypt(&encrypted), private.decrypt(&encrypted[..40])), (None, None));
    }
}
