//! Which files may be sent.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use stellarsight_core::cause::UploadFault;
use stellarsight_journal::private;

use super::{Source, source::HELD_BYTES_MAX};
use crate::{Origin, Settings};

/// The largest file that is sent.
pub const UPLOAD_BYTES_MAX: u64 = 4 << 30;

/// The operator's folders for uploads, and the files that never leave.
#[derive(Clone)]
pub(crate) struct Files {
    folders: Vec<PathBuf>,
    home: PathBuf,
    secrets: Vec<PathBuf>,
}

impl Files {
    pub(crate) fn of(settings: &Settings) -> Self {
        let secrets = [Some(settings.key_file.as_path()), settings.env_file()];
        Self {
            folders: settings.upload_folders.clone(),
            home: settings.home.clone(),
            secrets: secrets.into_iter().flatten().map(Path::to_owned).collect(),
        }
    }

    /// Whether opening the file is quick enough for the runtime's own thread.
    pub(crate) fn is_small(path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() <= HELD_BYTES_MAX)
    }

    /// Checks, opens and hashes a file, so it blocks.
    pub(crate) fn open(&self, named: &Path, origin: Origin) -> Result<Source, UploadFault> {
        let path = match origin {
            Origin::Person if named == Path::new("-") => return spooled(io::stdin()),
            Origin::Model => self.within_folders(named)?,
            // A pipe, as in `<(command)`, has no such path.
            Origin::Person => fs::canonicalize(named).unwrap_or_else(|_| named.into()),
        };
        let file = File::open(&path).map_err(unreadable)?;
        let opened = file.metadata().map_err(unreadable)?;
        // A folder on the way may have become a link since it was judged.
        if origin == Origin::Model
            && !(self.within_folders(&path)? == path && private::is_at(&path, &opened))
        {
            return Err(self.outside());
        }
        if is_env_file(named) || is_env_file(&path) || self.is_the_wallets(&path, &opened) {
            return Err(UploadFault::Secret);
        }
        match opened.is_file() {
            true => within_limit(file, opened.len()),
            false => spooled(file),
        }
    }

    /// The file's own path, past every link. A relative one is looked for in each folder.
    ///
    /// A missing file gets the same refusal as a foreign one, so a model learns nothing of those.
    fn within_folders(&self, named: &Path) -> Result<PathBuf, UploadFault> {
        for folder in self.folders.iter().flat_map(fs::canonicalize) {
            if let Ok(path) = fs::canonicalize(folder.join(named))
                && path.starts_with(&folder)
                && path.is_file()
            {
                return Ok(path);
            }
        }
        Err(self.outside())
    }

    /// By the file itself as well as by its path, since a hard link has another.
    fn is_the_wallets(&self, path: &Path, opened: &fs::Metadata) -> bool {
        let in_home = fs::read_dir(&self.home).into_iter().flatten().flatten();
        let mut secrets = in_home.map(|entry| entry.path()).chain(self.secrets.iter().cloned());
        fs::canonicalize(&self.home).is_ok_and(|home| path.starts_with(home))
            || secrets.any(|secret| private::is_at(&secret, opened))
    }

    fn outside(&self) -> UploadFault {
        UploadFault::OutsideFolders { has_folders: !self.folders.is_empty() }
    }
}

/// `.env`, `.env.local`, `.envrc` or `prod.env`, and a process's own variables.
fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with(".env")
        || name.ends_with(".env")
        || (path.starts_with("/proc") && name == "environ")
}

/// What can be read only once is sent twice, so it is copied to a file that has no name.
fn spooled(stream: impl Read) -> Result<Source, UploadFault> {
    let mut file = tempfile::tempfile().map_err(unreadable)?;
    let length = io::copy(&mut stream.take(UPLOAD_BYTES_MAX + 1), &mut file).map_err(unreadable)?;
    within_limit(file, length)
}

fn within_limit(file: File, length: u64) -> Result<Source, UploadFault> {
    if length > UPLOAD_BYTES_MAX {
        return Err(UploadFault::TooLarge { bytes_max: UPLOAD_BYTES_MAX });
    }
    Source::of_file(file, length).map_err(unreadable)
}

fn unreadable(error: io::Error) -> UploadFault {
    UploadFault::Unreadable { error: error.to_string() }
}
