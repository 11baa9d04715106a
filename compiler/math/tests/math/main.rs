//! Runs the expanded IR on models of devices, against correctly rounded references.

mod accuracy;
mod device;
mod exactness;
mod reference;
