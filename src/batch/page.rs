//! The overview page. Like a run's own, it is plain files that work from `file://`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use super::Row;
use crate::report::page::{VIEW, write_script};
use crate::util::files;

pub struct Page {
    folder: PathBuf,
    /// The batch file's name.
    name: String,
    /// What goes on with the batch.
    command: String,
}

impl Page {
    pub fn create(folder: &Path, name: String, command: String) -> io::Result<Self> {
        let page = Self { folder: folder.into(), name, command };
        fs::create_dir_all(folder.join(VIEW))?;
        files::write_atomic(&page.path(), crate::web::batch_page())?;
        Ok(page)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("overview.html")
    }

    /// `attended` says whether the batch goes on. If so, the page expects more every few seconds.
    pub fn show(&self, rows: &[Row], attended: bool) -> io::Result<()> {
        let entries = rows.iter().map(|row| {
            let run = row.run.as_ref().filter(|_| row.environment.is_none());
            let page = run.map(|run| Path::new(&run.page)).filter(|page| page.is_file());
            let link = page.and_then(|page| url::Url::from_file_path(page).ok()).map(String::from);
            let mut entry = json!(row);
            (entry["words"], entry["link"]) = (row.status.words().into(), link.into());
            entry
        });
        let batch = json!({
            "name": self.name,
            "command": self.command,
            "attended": attended,
            "at": chrono::Utc::now().timestamp_millis(),
            "entries": entries.collect::<Vec<_>>(),
        });
        write_script(&self.folder, "batch", &batch.to_string())
    }
}
