//! Private folders and symbolic links.

use std::io;
use std::path::Path;

/// Creates `path` and its missing parents, so that only their owner can open them.
/// On Windows they inherit the access list of their parent.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Creates a symbolic link to `target`. Windows has one kind for folders and another for files.
pub(crate) fn link(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Removes a link, and never its target.
pub(crate) fn unlink(link: &Path) -> io::Result<()> {
    if cfg!(windows) && link.is_dir() {
        std::fs::remove_dir(link)
    } else {
        std::fs::remove_file(link)
    }
}
