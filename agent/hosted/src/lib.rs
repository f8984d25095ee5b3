//! A public, keyless MCP endpoint that searches an x402 Bazaar and never pays.
//!
//! [`serve`] runs it on sockets. An [`Endpoint`] answers the same requests in process:
//!
//! ```
//! use rail402_mcp::{Endpoint, Settings};
//! use stellarsight_http::Http;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let settings = Settings::from_variables([
//!     ("RAIL402_MCP_UPSTREAM", "http://127.0.0.1:4022"),
//!     ("PUBLIC_HOSTS", "mcp.example.com"),
//!     ("TRUSTED_PROXY_HOPS", "0"),
//! ])?;
//! let endpoint = Endpoint::new(settings, Http::sockets());
//!
//! let request = http::Request::get("https://mcp.example.com/mcp/testnet").body(String::new())?;
//! let response = endpoint.handle(request, "203.0.113.7".parse()?).await;
//! assert_eq!(response.headers()["allow"], "POST");
//! # Ok(()) }
//! ```

mod body;
mod client;
mod code;
mod endpoint;
mod limits;
pub mod log;
mod mcp;
mod metrics;
mod refusal;
mod server;
mod settings;
mod tools;

pub use self::{
    code::Code,
    endpoint::Endpoint,
    server::serve,
    settings::{Settings, StartError},
    tools::Tool,
};

/// Every `reason` of `rail402_mcp_refusals_total`.
pub fn refusal_reasons() -> Vec<&'static str> {
    use strum::VariantNames;
    [refusal::Refusal::VARIANTS, &[mcp::PROTOCOL_REFUSAL]].concat()
}
