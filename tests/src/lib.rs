//! End-to-end tests of kc.
