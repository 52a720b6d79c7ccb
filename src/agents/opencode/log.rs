//! OpenCode's SQLite database, in which each session's row holds its running totals.

use std::path::PathBuf;

use rusqlite::{Connection, OpenFlags};

use crate::agents::draft::LaunchDraft;
use crate::agents::logs::{SessionLog, data_folder};
use crate::agents::request::variable;
use crate::model::Usage;
use crate::util::error::OkOrLog;

const TOTAL_USAGE: &str = "
    WITH RECURSIVE family(id) AS (
        SELECT ?1 UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
    )
    SELECT sum(tokens_input), sum(tokens_output + tokens_reasoning), sum(tokens_cache_read),
           sum(tokens_cache_write), total(cost)
    FROM session WHERE id IN family";

const SESSION_WITH_MARKER: &str = "
    SELECT session_id FROM part
    WHERE rowid > ?1 AND instr(data, ?2) AND data ->> 'type' = 'text' ORDER BY rowid LIMIT 1";

/// Among the text parts, only those that the model wrote have a time.
const LATEST_PART: &str = "
    SELECT data FROM part WHERE rowid > ?1 AND session_id = ?2
      AND (data ->> 'type' = 'tool' OR data ->> 'type' = 'text' AND data -> 'time' NOT NULL)
    ORDER BY rowid DESC LIMIT 1";

struct Database {
    path: PathBuf,
    marker: Option<String>,
    /// The last message part that was there before this turn.
    newest_part: i64,
}

pub(super) fn open(draft: &LaunchDraft) -> Box<dyn SessionLog> {
    let folder = data_folder(draft.env, ".local/share/opencode", "XDG_DATA_HOME", "opencode");
    let path = folder.join(variable(draft.env, "OPENCODE_DB").unwrap_or(&"opencode.db".into()));
    let mut database = Database { path, marker: draft.marker.clone(), newest_part: 0 };
    if database.marker.is_some()
        && let Some(connection) = database.connect()
    {
        let newest = connection.query_row("SELECT max(rowid) FROM part", [], |row| row.get(0));
        database.newest_part = newest.unwrap_or_default();
    }
    Box::new(database)
}

impl Database {
    fn connect(&self) -> Option<Connection> {
        Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok_or_log()
    }
}

impl SessionLog for Database {
    fn total(&mut self, session: &mut Option<String>) -> Option<Usage> {
        // Do not open the database without need, because OpenCode may still be creating its tables.
        if session.is_none() && self.marker.is_none() {
            return None;
        }
        let connection = self.connect()?;
        if session.is_none() {
            let parameters = (self.newest_part, self.marker.as_ref()?);
            *session = connection.query_row(SESSION_WITH_MARKER, parameters, |row| row.get(0)).ok();
        }
        let total = connection.query_row(TOTAL_USAGE, [session.as_ref()?], |row| {
            let count = |column| row.get::<_, i64>(column).map(i64::unsigned_abs);
            Ok(Usage {
                input: count(0)?,
                output: count(1)?,
                cache_read: count(2)?,
                cache_write: count(3)?,
                usd: Some(row.get(4)?),
            })
        });
        total.ok_or_log()
    }

    fn latest(&self, session: &str) -> Option<String> {
        let parameters = (self.newest_part, session);
        let part: String =
            self.connect()?.query_row(LATEST_PART, parameters, |row| row.get(0)).ok()?;
        Some(super::stream::activity(&serde_json::from_str(&part).ok()?))
    }
}
