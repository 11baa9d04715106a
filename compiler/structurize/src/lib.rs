//! Turns any control-flow graph into a tree of structured regions.
