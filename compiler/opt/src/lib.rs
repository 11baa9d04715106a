//! Optimisation passes over kc's IR.
