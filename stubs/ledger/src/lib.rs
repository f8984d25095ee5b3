//! A local Stellar RPC on the real Soroban host.
