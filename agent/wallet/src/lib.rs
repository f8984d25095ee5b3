//! A Stellar x402 wallet with budgets and a durable journal that never pays twice.
