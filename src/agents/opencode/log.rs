//! OpenCode's SQLite database, in which each session's row holds its running totals.

use std::path::PathBuf;

use rusqlite::{Connection, OpenFlags};

use crate::agents::draft::Draft;
use crate::agents::logs::{Log, data_folder};
use crate::agents::request::variable;
use crate::model::Usage;

const TOTAL: &str = "
    WITH RECURSIVE family(id) AS (
        SELECT ?1 UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
    )
    SELECT sum(tokens_input), sum(tokens_output + tokens_reasoning), sum(tokens_cache_read),
           sum(tokens_cache_write), total(cost)
    FROM session WHERE id IN family";

const MARKED: &str = "
    SELECT session_id FROM part
    WHERE rowid > ?1 AND instr(data, ?2) AND data ->> 'type' = 'text' ORDER BY rowid LIMIT 1";

/// Of the parts with text, only the model's have a time.
const LATEST: &str = "
    SELECT data FROM part WHERE rowid > ?1 AND session_id = ?2
      AND (data ->> 'type' = 'tool' OR data ->> 'type' = 'text' AND data -> 'time' NOT NULL)
    ORDER BY rowid DESC LIMIT 1";

struct Database {
    path: PathBuf,
    marker: Option<String>,
    /// The last message part that was there before this turn.
    newest_part: i64,
}

pub(super) fn open(draft: &Draft) -> Box<dyn Log> {
    let folder = data_folder(draft.env, ("XDG_DATA_HOME", "opencode"), ".local/share/opencode");
    let path = folder.join(variable(draft.env, "OPENCODE_DB").unwrap_or(&"opencode.db".into()));
    let mut database = Database { path, marker: draft.marker.clone(), newest_part: 0 };
    if let Some(connection) = database.marker.as_ref().and_then(|_| database.connect()) {
        let newest = connection.query_row("SELECT max(rowid) FROM part", [], |row| row.get(0));
        database.newest_part = newest.unwrap_or_default();
    }
    Box::new(database)
}

impl Database {
    fn connect(&self) -> Option<Connection> {
        Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()
    }
}

impl Log for Database {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        // Left alone until there is something to find: it may still be creating its tables.
        session.as_ref().or(self.marker.as_ref())?;
        let connection = self.connect()?;
        if session.is_none() {
            let sought = (self.newest_part, self.marker.as_ref()?);
            *session = connection.query_row(MARKED, sought, |row| row.get(0)).ok();
        }
        let total = connection.query_row(TOTAL, [session.as_ref()?], |row| {
            let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
            Ok(Usage {
                input: count(0)?,
                output: count(1)?,
                cache_read: count(2)?,
                cache_write: count(3)?,
                usd: Some(row.get(4)?),
            })
        });
        total.ok()
    }

    fn latest(&self, session: &str) -> Option<String> {
        let sought = (self.newest_part, session);
        let part: String = self.connect()?.query_row(LATEST, sought, |row| row.get(0)).ok()?;
        Some(super::stream::activity(&serde_json::from_str(&part).ok()?))
    }
}
