//! Makes host code ask for the memory that a device may hold.
