//! Reading and writing the user's files.

mod npy;
pub mod picture;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub use kc::file_error as failure;
use kc::{Array, Error};
use tempfile::TempPath;

use crate::interrupt::Deferral;

/// An array from a file, and whether that was a picture.
pub fn read_array(path: &Path, wanted: picture::Wanted) -> Result<(Array, bool), Error> {
    let is_picture = picture::is_named_like_one(path);
    let array = if is_picture { picture::read(path, wanted) } else { npy::read(path) };
    Ok((array.map_err(|cause| failure("read", path, cause))?, is_picture))
}

const IS_INPUT: &str = "it is an input, and inputs never change";

/// What went wrong with one file, in a few words.
type Cause = Box<dyn std::error::Error>;

/// Files that replace their old selves only once all are complete, so that a failed run spoils none.
pub struct Outputs {
    staged: Vec<(TempPath, PathBuf)>,
    inputs: Vec<PathBuf>,
    /// Last, so that an interruption takes effect once the staged files are gone.
    deferral: Option<Deferral>,
}

impl Outputs {
    /// No output may replace one of these inputs.
    pub fn protecting(inputs: impl IntoIterator<Item: AsRef<Path>>) -> Outputs {
        Outputs {
            staged: Vec::new(),
            inputs: inputs.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect(),
            deferral: None,
        }
    }

    /// For an output that another program will write.
    pub fn check(&self, path: &Path) -> Result<(), Error> {
        let is_input = fs::canonicalize(path).is_ok_and(|target| self.inputs.contains(&target));
        if is_input { Err(kc::file_error("write", path, IS_INPUT)) } else { Ok(()) }
    }

    /// The path `-` is standard output.
    pub fn add_bytes(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        if path == Path::new("-") {
            return crate::console::print(bytes);
        }
        self.add(path, |file| Ok(file.write_all(bytes)?))
    }

    /// `keep_levels` says that a picture's numbers are brightnesses already, whatever their type.
    pub fn add_array(&mut self, path: &Path, array: &Array, keep_levels: bool) -> Result<(), Error> {
        if picture::is_named_like_one(path) {
            self.add(path, |file| picture::write(file, path, array, keep_levels))
        } else {
            self.add(path, |file| npy::write(file, array))
        }
    }

    fn add(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<File>) -> Result<(), Cause>,
    ) -> Result<(), Error> {
        let stage = || -> Result<(), Cause> {
            // A link is written through, and a device or a pipe in place.
            let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
            let file = if target.exists() && !target.is_file() {
                File::create(&target)?
            } else if self.inputs.contains(&target) {
                return Err(IS_INPUT.into());
            } else {
                let folder =
                    target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
                fs::create_dir_all(folder)?;
                self.deferral.get_or_insert_with(Deferral::begin);
                let create = |path: &Path| File::create_new(path);
                let (file, staged) =
                    tempfile::Builder::new().prefix(".kc").make_in(folder, create)?.into_parts();
                if let Ok(old) = fs::metadata(&target) {
                    file.set_permissions(old.permissions())?;
                }
                self.staged.push((staged, target));
                file
            };
            let mut file = BufWriter::new(file);
            write(&mut file)?;
            Ok(file.flush()?)
        };
        stage().map_err(|cause| failure("write", path, cause))
    }

    pub fn commit(self) -> Result<(), Error> {
        if self.deferral.as_ref().is_some_and(Deferral::was_interrupted) {
            return Ok(());
        }
        let persist = |(staged, path): (TempPath, PathBuf)| {
            staged.persist(&path).map_err(|error| failure("write", &path, io::Error::from(error)))
        };
        self.staged.into_iter().try_for_each(persist)
    }
}
