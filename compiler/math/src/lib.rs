//! An accurate math library that expands into kc's IR.
