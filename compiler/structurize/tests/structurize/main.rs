//! Tests of the structurizer through its public interface.

mod check;
mod random;
mod scale;
mod shapes;
