//! Writes a batch's overview page. Like the status page, it works from `file://`.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Row;
use crate::report::page::{VIEW, write_script};
use crate::util::files;

pub(crate) struct Page<'a> {
    pub folder: PathBuf,
    /// The batch file's name.
    pub name: &'a str,
    /// The command that continues the batch.
    pub command: &'a str,
}

impl Page<'_> {
    pub(crate) fn create(&self, rows: &[Row]) -> io::Result<()> {
        fs_err::create_dir_all(self.folder.join(VIEW))?;
        files::write_atomic(&self.path(), crate::web::batch_page())?;
        self.show(rows, true)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join("overview.html")
    }

    /// Writes the page's data. While `is_running`, the page expects a write every few seconds.
    pub(crate) fn show(&self, rows: &[Row], is_running: bool) -> io::Result<()> {
        let entries = rows.iter().map(|row| {
            let mut entry = json!(row);
            entry["words"] = row.status.words().into();
            entry["link"] = status_page_url(row).into();
            entry
        });
        let batch = json!({
            "name": self.name,
            "command": self.command,
            "attended": is_running,
            "at": chrono::Utc::now().timestamp_millis(),
            "entries": entries.collect::<Vec<_>>(),
        });
        write_script(&self.folder, "batch", &batch.to_string())
    }
}

/// Returns the address of the entry's status page, if that page is on this machine.
fn status_page_url(row: &Row) -> Option<String> {
    let page = Path::new(&row.run.as_ref()?.page);
    if row.environment.is_some() || !page.is_file() {
        return None;
    }
    url::Url::from_file_path(page).ok().map(String::from)
}
