//! What is bought over x402's MCP transport.

use serde_json::{Map, Value};

/// A call to a paid MCP tool.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}
