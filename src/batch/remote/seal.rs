//! Keeps a request from all but its envoy.
//!
//! Orca takes what is typed as an argument, which every user of this machine can read, and the far
//! terminal keeps its echo. So each envoy makes a key pair that ends with it, and requests are
//! encrypted to that (HPKE, RFC 9180).

use rustls::crypto::aws_lc_rs::hpke::DH_KEM_X25519_HKDF_SHA256_CHACHA20_POLY1305 as SUITE;
use rustls::crypto::hpke::{EncapsulatedSecret, Hpke, HpkePrivateKey, HpkePublicKey};
use serde::{Deserialize, Serialize};

const PURPOSE: &[u8] = b"orca-flow request";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PublicKey(Vec<u8>);

pub struct PrivateKey(HpkePrivateKey);

pub fn key_pair() -> Result<(PublicKey, PrivateKey), rustls::Error> {
    SUITE.generate_key_pair().map(|(public, private)| (PublicKey(public.0), PrivateKey(private)))
}

impl PublicKey {
    pub fn seal(&self, plain: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let (secret, sealed) = SUITE.seal(PURPOSE, &[], plain, &HpkePublicKey(self.0.clone()))?;
        Ok([secret.0, sealed].concat())
    }
}

impl PrivateKey {
    /// `None` if it was damaged, or sealed for another key.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        const X25519_BYTES: usize = 32;
        let (secret, sealed) = sealed.split_at_checked(X25519_BYTES)?;
        SUITE.open(&EncapsulatedSecret(secret.into()), PURPOSE, &[], sealed, &self.0).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_key_opens_what_was_sealed() {
        let ((public, private), (_, other)) = (key_pair().unwrap(), key_pair().unwrap());
        let sealed = public.seal(b"an order").unwrap();
        assert_eq!(private.open(&sealed).unwrap(), b"an order");
        assert_eq!((other.open(&sealed), private.open(&sealed[..40])), (None, None));
    }
}
