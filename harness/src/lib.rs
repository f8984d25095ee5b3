//! A local Stellar x402 network with scenario files, seeded simulation and a grader for any payer.
