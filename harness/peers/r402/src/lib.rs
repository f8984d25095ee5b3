//! The r402-stellar payer, set up as its documentation shows, on the network of the environment.

use std::{env, error::Error};

use r402_http::X402Client;
use r402_stellar::{
    StellarExactClient, StellarJsonRpc, StellarSigner, chain::StellarChainReference,
};

/// Pays from `PAYER_SECRET`. Both URLs are required, because r402's defaults are public hosts.
pub fn x402_client() -> Result<X402Client, Box<dyn Error>> {
    let variable = |name| env::var(name).map_err(|_| format!("{name} is not set"));
    let chain = StellarChainReference::TESTNET;
    let rpc = StellarJsonRpc::connect(chain, Some(&variable("STELLAR_RPC_URL")?))?
        .with_horizon_url(variable("HORIZON_URL")?);
    let signer = StellarSigner::from_secret(variable("PAYER_SECRET")?)?;
    Ok(X402Client::new().register(StellarExactClient::new(signer, rpc, chain)))
}
