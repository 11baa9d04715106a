//! A slow, exact interpreter for kc's IR that catches races and bad accesses.
