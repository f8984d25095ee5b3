//! A public, keyless MCP endpoint that searches an x402 Bazaar.
