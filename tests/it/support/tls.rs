//! Moves a world's API behind HTTPS.
#![cfg_attr(target_os = "macos", allow(dead_code, reason = "only Linux lets a test choose whom to trust"))]

use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Server, World};

impl World {
    /// Serves with a new certificate for `name`, and returns that certificate as PEM.
    pub fn use_https(&mut self, name: &str) -> String {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let config =
            Arc::new(builder.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key).unwrap());
        self.api = Server::start_with("https", move |socket| {
            Ok(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket))
        });
        self.env.insert("DEEPSEEK_BASE_URL", self.api.url.clone());
        self.env.remove("HTTPS_PROXY");
        made.cert.pem()
    }

    /// Makes `pem` the system's store of certificates, on Linux.
    pub fn trust(&mut self, pem: &str) {
        self.env.insert("SSL_CERT_FILE", self.write(self.home.join("trusted.pem"), pem).display().to_string());
    }
}
