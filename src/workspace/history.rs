//! Archives a run's artifacts when the next run begins, and brings them back to resume it.

use std::io;
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};

use super::artifacts::{RUN_VIEWS, WIPE_MARKER, belongs_to_no_run};
use super::legacy::is_viewer_script;
use super::runs::{CURRENT, INHERITED};
use super::{Files, Result, RunDir, Workspace, disk};

/// This file in a run's folder says that the run's archive is complete. From then on, the artifacts
/// folder may be half cleared.
const ARCHIVED: &str = "archived";
/// This folder in a worktree's private folder holds a hard link to each archived file, because
/// `git clean` deletes the archives.
pub(super) const BACKUPS: &str = "history";

impl Workspace {
    /// Copies the artifacts folder to `runs/<id>/`, ready for another run.
    ///
    /// `previous` is [`Workspace::current_run`] with the files that its workers wrote. Those files
    /// are removed, unless the next run is to `inherit` them or somebody has edited them. The files
    /// of a run of the Node kit are treated in the same way.
    pub fn archive(&self, previous: Option<(&RunDir, &Files)>, inherit: bool) -> Result<()> {
        self.prepare()?;
        let inherited_file = self.private_dir().join(INHERITED);
        let mut outputs: Files = disk::read_json(&inherited_file)?.unwrap_or_default();
        if let Some((run, written)) = previous {
            let previous_workspace = self.with_artifacts_dir(&run.location()?.artifacts_dir)?;
            let mut files: Files = disk::read_json(&run.path.join(INHERITED))?.unwrap_or_default();
            files.extend(written.clone());
            previous_workspace.archive_run(run)?;
            if previous_workspace.artifacts_dir() == self.artifacts_dir() {
                outputs.extend(files);
            } else if !inherit {
                previous_workspace.remove_unedited(&files)?;
            }
        }
        self.archive_kit_run(&mut outputs)?;
        if inherit {
            disk::write_durable_json(&inherited_file, &outputs)?;
        } else {
            self.remove_unedited(&outputs)?;
            disk::remove(&inherited_file)?;
        }
        Ok(disk::remove(&self.private_dir().join(CURRENT))?)
    }

    fn archive_run(&self, run: &RunDir) -> Result<()> {
        let archived = run.path.join(ARCHIVED);
        if !archived.exists() {
            self.prepare_artifacts()?;
            self.copy_to_history(&run.id)?;
            disk::remove(&self.backup_path().join(&run.id))?;
            self.back_up_archive(&run.id)?;
            fs::write(&archived, "")?;
        }
        let folder = self.artifacts_path();
        RUN_VIEWS.iter().try_for_each(|view| disk::remove(&folder.join(view)))?;
        for (path, _) in disk::files_in(&folder, belongs_to_no_run) {
            if is_viewer_script(&folder.join(&path)) {
                self.remove_artifact(&folder.join(path))?;
            }
        }
        Ok(())
    }

    pub(super) fn copy_to_history(&self, id: &str) -> Result<()> {
        let folder = self.artifacts_path();
        let temporary = self.history_path().join(disk::temporary_name());
        fs::create_dir_all(&temporary)?;
        for (path, metadata) in disk::files_in(&folder, belongs_to_no_run) {
            let (from, to) = (folder.join(&path), temporary.join(&path));
            disk::make_parent(&to)?;
            let mut source = File::open(&from)?;
            let mut copy = File::create(&to)?;
            io::copy(&mut source, &mut copy)?;
            copy.set_permissions(metadata.permissions())?;
            // Only the time shows whether a worker of the kit or a person wrote the file.
            metadata.modified().and_then(|time| copy.set_modified(time))?;
        }
        let archive = self.history_path().join(id);
        disk::remove(&archive)?;
        Ok(disk::rename(&temporary, &archive)?)
    }

    /// Removes the files that still have the content that a worker gave them.
    fn remove_unedited(&self, outputs: &Files) -> Result<()> {
        let folder = self.artifacts_path();
        for (path, _) in disk::files_in(&folder, belongs_to_no_run) {
            let file = folder.join(&path);
            if outputs.contains_key(&path) && disk::digest(&file).as_ref() == outputs.get(&path) {
                self.remove_artifact(&file)?;
            }
        }
        Ok(())
    }

    /// Makes an archived run the current run again. Archive the present run first. A file that
    /// would be overwritten moves under `earlier/`.
    pub fn bring_back(&self, run: &RunDir) -> Result<()> {
        if self.current_run().as_ref() == Some(run) && !run.path.join(ARCHIVED).exists() {
            return Ok(());
        }
        self.prepare()?;
        link_missing(&self.backup_path().join(&run.id), &self.history_path().join(&run.id))?;
        self.copy_back(&self.history_path().join(&run.id), |name| name == "USAGE.md")?;
        // Without the marker, the next checkpoint adds whatever the archive lacks.
        disk::remove(&self.artifacts_path().join(WIPE_MARKER))?;
        disk::write_durable_json(&self.private_dir().join(CURRENT), &run.id)?;
        Ok(disk::remove(&run.path.join(ARCHIVED))?)
    }

    /// Copies an archive into the artifacts folder, except the top-level names to `skip`.
    pub(super) fn copy_back(&self, archive: &Path, skip: impl Fn(&str) -> bool) -> Result<()> {
        for (path, _) in disk::files_in(archive, |name| belongs_to_no_run(name) || skip(name)) {
            let (from, to) = (archive.join(&path), self.artifacts_path().join(&path));
            if !disk::exists(&to) || disk::digest(&to) != disk::digest(&from) {
                self.move_to_earlier(&path, "replaced")?;
                disk::copy(&from, &to)?;
            }
        }
        Ok(())
    }

    pub(super) fn backup_path(&self) -> PathBuf {
        self.private_dir().join(BACKUPS)
    }

    pub(super) fn back_up_archive(&self, id: &str) -> Result<()> {
        if self.is_git() {
            link_missing(&self.history_path().join(id), &self.backup_path().join(id))?;
        }
        Ok(())
    }

    /// Puts back the archives that were wiped.
    pub(super) fn repair_history(&self) -> Result<()> {
        link_missing(&self.backup_path(), &self.history_path())
    }
}

/// Adds to `to` each file of `from` that is missing there. A hard link needs no disk space.
fn link_missing(from: &Path, to: &Path) -> Result<()> {
    for (path, _) in disk::files_in(from, |_| false) {
        let (from, to) = (from.join(&path), to.join(&path));
        if !disk::exists(&to) {
            disk::make_parent(&to)?;
            fs::hard_link(&from, &to).or_else(|_| disk::copy(&from, &to))?;
        }
    }
    Ok(())
}
