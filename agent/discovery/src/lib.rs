//! A keyless client for x402 Bazaars in three dialects.
