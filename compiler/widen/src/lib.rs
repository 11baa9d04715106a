//! Maps loop nests to GPU invocations and CPU lanes, several iterations to each.
