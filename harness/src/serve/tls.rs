//! The RPC over TLS, because the official x402 client refuses an `http://` one.

use std::{io::Write, path::Path, sync::Arc};

use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;
use tower::BoxError;

use super::Front;
use crate::{net::Sender, scenario::party, world::World};

/// A fresh self-signed certificate for loopback. Its key never leaves memory, and its file is
/// removed when it is dropped.
pub struct Certificate {
    file: NamedTempFile,
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub fn generate() -> Result<Self, BoxError> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()])?;
        let mut file =
            tempfile::Builder::new().prefix("stellarsight-sim-").suffix(".pem").tempfile()?;
        file.write_all(made.cert.pem().as_bytes())?;
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the provider that the agent builds already")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key)?;
        Ok(Self { file, acceptor: Arc::new(config).into() })
    }

    /// The PEM file that a client must trust.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.clone()
    }
}

/// A second door to a world's RPC. What comes through it is recorded and harmed like the rest.
pub struct TlsRpc {
    front: Front,
    certificate: Certificate,
}

impl TlsRpc {
    pub async fn open(world: &World) -> Result<Self, String> {
        let failure = |cause: BoxError| format!("cannot serve the RPC over TLS: {cause}");
        let certificate = Certificate::generate().map_err(failure)?;
        let (net, rpc) = (world.net().clone(), world.place(party::RPC).await?);
        let front = Front::for_each_connection(Some(&certificate), move |stream, peer| {
            net.clone().serve(stream, peer, rpc.clone(), Sender::party(party::AGENT))
        });
        Ok(Self { front: front.await.map_err(|cause| failure(cause.into()))?, certificate })
    }

    /// Where it is and whom to trust, as environment variables. Node reads the last by itself.
    pub fn variables(&self) -> [(String, String); 3] {
        let path = self.certificate.path().display().to_string();
        [
            ("STELLAR_RPC_TLS_URL".to_owned(), self.front.url().to_owned()),
            ("STELLAR_RPC_TLS_CERT".to_owned(), path.clone()),
            ("NODE_EXTRA_CA_CERTS".to_owned(), path),
        ]
    }
}
