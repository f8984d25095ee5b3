//! An x402 facilitator for the exact scheme on Stellar.
