//! A scratch folder in which a test runs `kc`.

use std::path::PathBuf;
use std::process::{Command, Output};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::{data, kc, programs, succeeded, trial};

/// Makes a trial of each function, which gets a fresh folder that holds these files.
macro_rules! folder_trials {
    ($files:expr, needs_vulkan: $needs_vulkan:expr, $($test:ident),*) => {
        vec![$($crate::folder::in_folder(concat!(module_path!(), "::", stringify!($test)), $needs_vulkan, $files, $test)),*]
    };
}
pub(crate) use folder_trials;

pub fn in_folder(
    name: &str,
    needs_vulkan: bool,
    files: &'static [(&str, &str)],
    test: impl FnOnce(&Folder) + Send + 'static,
) -> Trial {
    trial(name.into(), needs_vulkan, move || {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        test(&folder);
    })
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = kc();
        command.args(shlex::split(words).unwrap()).current_dir(self.0.path());
        command
    }

    /// Lines of shell, with `kc` on the path.
    pub fn shell(&self, lines: &str) -> Command {
        let path = format!("{}:{}", programs().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-ec", lines]).current_dir(self.0.path()).env("PATH", path).env_remove("KC_DEVICE");
        command
    }

    pub fn kc(&self, words: &str) -> Output {
        self.command(words).output().unwrap()
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&succeeded(&self.kc(&format!("{words} --format json")))).unwrap()
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        data::load(&self.path(name)).iter().map(kc::Scalar::as_f64).collect()
    }
}
