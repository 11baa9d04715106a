//! Reads, from the object that the C++ compiler made, which kernels the host code uses.

use std::collections::BTreeSet;

use crate::HostSource;
use crate::tokens::Tokens;

/// How `__PRETTY_FUNCTION__` goes on in the prelude's function that describes a kernel.
const MARK: &str = "__kc_instance() [";

/// How gcc and clang spell a namespace that needs no naming.
const ANONYMOUS: [&str; 3] = ["{anonymous}::", "<unnamed>::", "(anonymous namespace)::"];

/// A kernel that has a stub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// The text that its stub gives the runtime, from the first `[` on.
    pub key: String,
    /// The entry to ask the device's compiler for, such as `::scale<float, 4>`.
    pub entry: String,
}

impl HostSource {
    /// The kernels, and the instances of kernel templates, that an object made from this source holds.
    pub fn instances(&self, object: &[u8]) -> Vec<Instance> {
        let key_at = |at: usize| {
            let rest = &object[at + MARK.len() - 1..];
            str::from_utf8(&rest[..memchr::memchr(0, rest)?]).ok()
        };
        let keys: BTreeSet<&str> = memchr::memmem::find_iter(object, MARK).filter_map(key_at).collect();
        keys.into_iter()
            .filter_map(|key| Some(Instance { key: key.to_owned(), entry: self.entry(key)? }))
            .collect()
    }

    /// Reads `[with K = __kc::Kernel<0, __kc::Arguments<…>, void(…)>]`.
    fn entry(&self, key: &str) -> Option<String> {
        let text = ANONYMOUS.iter().fold(key.to_owned(), |text, name| text.replace(name, ""));
        // No `>>` then closes two lists at once.
        let text = text.replace(">>", "> >").replace(">>", "> >");
        let parts = arguments(text.split_once("= ")?.1)?;
        let [number, list, signature] = &parts[..] else { return None };
        let kernel = self.kernels.get(number.parse::<usize>().ok()?)?;

        let mut entry = kernel.name.clone();
        if kernel.is_template {
            let unwrap = |argument: String| match argument.starts_with("__kc::Value<")
                || argument.starts_with("__kc::Family<")
            {
                true => arguments(&argument)?.pop(),
                false => Some(argument),
            };
            let list: Option<Vec<_>> = arguments(list)?.into_iter().map(unwrap).collect();
            entry += &format!("<{}>", list?.join(", "));
        }
        let family = |name: &'_ str| name.split('<').next().map(str::to_owned);
        if self.kernels.iter().filter(|other| family(&other.name) == family(&kernel.name)).count() > 1 {
            entry += signature.strip_prefix("void")?.trim_start();
        }
        Some(entry)
    }
}

/// The arguments in the first angle brackets of a text.
fn arguments(text: &str) -> Option<Vec<String>> {
    let tokens = Tokens::new(text.as_bytes());
    let open = (0..tokens.len()).find(|&at| tokens.text(at) == "<")?;
    let close = tokens.after_angles(open)? - 1;
    Some(tokens.items(open + 1..close).into_iter().map(|item| tokens.spell(item)).collect())
}
