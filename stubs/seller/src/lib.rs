//! An x402 seller with a dozen paid services.
