//! Benchmarks of stellarsight, alone and beside its peers.
