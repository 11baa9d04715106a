//! Benchmarks of kc beside its peers.
