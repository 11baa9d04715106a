//! What C++ adds to C. The library's built-ins use overloads and templates in either language.

mod deduce;
mod instance;
pub(crate) mod lambda;
pub(crate) mod overload;
mod pack;
pub(crate) mod special;
pub(crate) mod template;
mod user_conversion;
