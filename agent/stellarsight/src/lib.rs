//! An MCP server and CLI that finds x402 services on Stellar and pays for them safely.
