//! Reads the text files that people write, and writes files so that no reader sees half of a file.
//!
//! Every function that takes a path names that path in its errors, as `fs_err` does.

use std::fs::File;
use std::io::ErrorKind::{InvalidInput, Unsupported};
use std::io::{self, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// Reads UTF-8 text, or text in the encoding that its byte order mark names.
/// Fails if there are more than `limit` bytes.
pub(crate) fn read_text(source: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let limit = indicatif::BinaryBytes(limit).to_string().replace(".00", "");
        let message = format!("it is larger than the limit of {limit}");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        let message = format!("line {line} is not UTF-8; save the file as UTF-8");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(text.into_owned())
}

/// Reads a file as [`read_text`] does. An error reads `cannot read PATH: CAUSE`.
pub(crate) fn read_text_file(path: &Path, limit: u64) -> io::Result<String> {
    read_text_file_unnamed(path, limit).map_err(|cause| with_path("read", path, &cause))
}

/// Like [`read_text_file`], but an error is only the cause, for a caller that names the file.
pub(crate) fn read_text_file_unnamed(path: &Path, limit: u64) -> io::Result<String> {
    read_text(File::open(path)?, limit)
}

/// Turns the error for a missing file into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces a file in one step, so that a reader sees either the old content or the new content.
/// An error reads `cannot write PATH: CAUSE`.
pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let write = || Ok(write_temporary(path, content.as_ref())?.persist(path)?);
    write().map(drop).map_err(|cause| with_path("write", path, &cause))
}

/// Like [`write_atomic`], but waits for the disk, so that the file survives a power cut.
pub(crate) fn write_durable(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let write = || {
        let file = write_temporary(path, content.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        tracing::debug!("synced {}", path.display());
        sync_folder(folder_of(path))
    };
    write().map_err(|cause| with_path("write", path, &cause))
}

/// Makes the names in `folder` survive a power cut. Windows cannot open a folder as a file.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        match File::open(folder)?.sync_all() {
            // Some network file systems cannot sync a folder.
            Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => {}
            synced => synced?,
        }
        tracing::debug!("synced {}", folder.display());
    }
    Ok(())
}

/// Writes `content` to a new file beside `path`, with the permissions that `path` has.
fn write_temporary(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let create = |name: &Path| File::create_new(name);
    let mut file = tempfile::Builder::new().prefix(".tmp-").make_in(folder_of(path), create)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    // Writing through the `NamedTempFile` would add the temporary name to an error.
    file.as_file_mut().write_all(content)?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Names the file that the caller asked for. `fs_err` would name the temporary file, and would not
/// see errors in the content.
fn with_path(verb: &str, path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot {verb} {}: {cause}", path.display()))
}

/// Returns the SHA-256 of a stream, in hexadecimal.
pub(crate) fn digest(mut source: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = [0; 32 * 1024];
    loop {
        match source.read(&mut buffer)? {
            0 => break,
            count => hasher.update(&buffer[..count]),
        }
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_durable_write_replaces_the_file_and_leaves_no_other_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        write_durable(&path, "old").unwrap();
        write_durable(&path, "new").unwrap();
        assert_eq!(read_text_file(&path, 3).unwrap(), "new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn an_error_names_the_file_once_and_keeps_its_kind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("missing/a.json");
        let read = read_text_file(&path, 1).map(drop);
        for result in [write_atomic(&path, ""), write_durable(&path, ""), read] {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::NotFound);
            let message = error.to_string();
            assert!(message.contains("a.json") && message.matches("missing").count() == 1);
        }
    }
}
