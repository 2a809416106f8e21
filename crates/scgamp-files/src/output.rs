//! Files that are written whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::error::{Cause, Outcome, Result, refuse};

/// What a file's contents are written to.
pub type Writer = BufWriter<File>;

/// Several outputs that appear together: nothing is replaced until all are written.
///
/// Dropping this without [`commit`](Self::commit) leaves every path as it was.
#[derive(Debug, Default)]
#[must_use = "nothing is written until commit is called"]
pub struct Outputs {
    staged: Vec<(PathBuf, Staged)>,
}

#[derive(Debug)]
enum Staged {
    /// A file beside its target. On Linux it has no name yet, so a killed process leaves nothing.
    Rename(AtomicWriteFile, PathBuf),
    /// Contents for a device or a pipe, which must not be replaced.
    Copy(File),
}

impl Outputs {
    /// No outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stages whatever `contents` writes.
    pub fn write(
        &mut self,
        path: &Path,
        contents: impl FnOnce(&mut Writer) -> io::Result<()>,
    ) -> Result<()> {
        let staged = self.stage(path, |out| contents(out).map_err(Cause::Io));
        staged.map_err(|cause| cause.at(path))
    }

    pub(crate) fn stage(
        &mut self,
        path: &Path,
        contents: impl FnOnce(&mut Writer) -> Outcome<()>,
    ) -> Outcome<()> {
        let fill = |file| {
            let mut out = BufWriter::with_capacity(1 << 18, file);
            contents(&mut out)?;
            Outcome::Ok(out.into_inner().map_err(io::IntoInnerError::into_error)?)
        };
        let staged = match target(path)? {
            None => Staged::Copy(fill(tempfile::tempfile()?)?),
            Some(target) => {
                let same = |(_, other): &(_, _)| matches!(other, Staged::Rename(_, other) if *other == target);
                if self.staged.iter().any(same) {
                    refuse!("two outputs would be written to this one file");
                }
                let temporary = temporary_beside(&target)?;
                fill(temporary.try_clone()?)?.sync_data()?;
                Staged::Rename(temporary, target)
            }
        };
        self.staged.push((path.to_owned(), staged));
        Ok(())
    }

    /// Moves every staged output into place.
    pub fn commit(self) -> Result<()> {
        for (path, staged) in self.staged {
            let done = match staged {
                // This also syncs the folder.
                Staged::Rename(temporary, _) => temporary.commit(),
                Staged::Copy(contents) => copy_to_stream(contents, &path),
            };
            done.map_err(|error| Cause::Io(error).at(&path))?;
        }
        Ok(())
    }
}

/// Writes a file whole or not at all. Devices and pipes are written to, not replaced.
pub fn write_atomic(
    path: &Path,
    contents: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> Result<()> {
    let mut outputs = Outputs::new();
    outputs.write(path, contents)?;
    outputs.commit()
}

/// Checks that `path` can be written, so that a long job fails before it starts.
pub fn check_output(path: &Path) -> Result<()> {
    let probe = target(path).and_then(|target| target.as_deref().map(temporary_beside).transpose());
    probe.map(drop).map_err(|cause| cause.at(path))
}

/// The file that a write to `path` replaces, with links resolved; `None` for a stream.
pub(crate) fn target(path: &Path) -> Outcome<Option<PathBuf>> {
    // These are streams even when the shell has redirected them to a file.
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    if descriptors.iter().any(|name| path.starts_with(name)) {
        return Ok(None);
    }
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => refuse!("this is a folder; give the name of a file"),
        Ok(found) if !found.is_file() => Ok(None),
        Ok(found) if found.permissions().readonly() => refuse!("the file is read-only"),
        Ok(_) => Ok(Some(path.canonicalize()?)),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        Err(_) if path.is_symlink() => target(&path.with_file_name("").join(path.read_link()?)),
        Err(_) => {
            let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder)
            else {
                refuse!("this is not the name of a file");
            };
            match Path::new(".").join(folder).canonicalize() {
                Ok(folder) => Ok(Some(folder.join(name))),
                Err(_) => refuse!("the folder {} does not exist", folder.display()),
            }
        }
    }
}

/// An empty file with the permissions that `target` has, or that a new file would get.
fn temporary_beside(target: &Path) -> Outcome<AtomicWriteFile> {
    let folder = target.parent().unwrap_or(target).display();
    AtomicWriteFile::open(target)
        .or_else(|error| refuse!("cannot write in the folder {folder}: {error}"))
}

fn copy_to_stream(mut contents: File, path: &Path) -> io::Result<()> {
    // Opening standard output anew would lose its position in a redirected file.
    let mut stream: Box<dyn Write> = match path.to_str() {
        Some("/dev/stdout") => Box::new(io::stdout()),
        Some("/dev/stderr") => Box::new(io::stderr()),
        _ => Box::new(OpenOptions::new().append(true).open(path)?),
    };
    contents.rewind()?;
    io::copy(&mut contents, &mut stream)?;
    stream.flush()
}
