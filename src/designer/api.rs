//! The requests that the page makes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::analysis::{self, Analysis, DryRun, RunDraft};
use super::edit::{self, Edit};
use super::error::{JsonBody, RequestError};
use super::store::{ConfigStore, OpenedConfig, SaveRequest};
use crate::config::{self, ORCA_DIR, builtin, scaffold};
use crate::{platform, web};

/// The page's own files are served below this path. They hold no secret, so they need no token.
pub(crate) const PUBLIC_PREFIX: &str = "/assets/";

type Shared = State<Arc<ConfigStore>>;
type Reply<T> = Result<Json<T>, RequestError>;

pub(crate) fn routes() -> Router<Arc<ConfigStore>> {
    let mut routes = Router::new().route("/", get(Html(web::DESIGNER_PAGE)));
    for (path, text) in web::designer_files() {
        let kind = if path.ends_with(".css") { "text/css" } else { "text/javascript" };
        let file = get(([(CONTENT_TYPE, kind)], text));
        routes = routes.route(&format!("{PUBLIC_PREFIX}{path}"), file);
    }
    routes
        .route("/api/state", get(state))
        .route("/api/config", get(open))
        .route("/api/edit", post(apply_edits))
        .route("/api/save", post(save))
        .route("/api/prompt", post(prompt))
        .route("/api/dry-run", post(dry_run))
        .route("/api/scaffold/preview", get(inspect))
        .route("/api/scaffold", post(create_project))
}

async fn state(store: Shared) -> Json<Value> {
    let built_in = |name| json!({ "name": name, "text": builtin::text(name) });
    Json(json!({
        "project": store.project().to_string_lossy(),
        "configs": store.list(),
        "defaultConfig": config::DEFAULT_FILE,
        "builtIns": builtin::names().map(built_in).collect::<Value>(),
        "schema": config::schema(),
    }))
}

#[derive(Deserialize)]
struct OpenRequest {
    path: String,
}

async fn open(store: Shared, Query(request): Query<OpenRequest>) -> Reply<OpenedConfig> {
    store.open(&request.path).map(Json)
}

#[derive(Deserialize)]
struct EditRequest {
    text: String,
    edits: Vec<Edit>,
}

async fn apply_edits(store: Shared, JsonBody(request): JsonBody<EditRequest>) -> Reply<Analysis> {
    let text = request.edits.iter().try_fold(request.text, |text, edit| edit::apply(&text, edit));
    Ok(Json(analysis::analyse(text.map_err(RequestError::invalid)?, &store.folder)))
}

async fn save(store: Shared, JsonBody(request): JsonBody<SaveRequest>) -> Reply<Value> {
    Ok(Json(json!({ "version": store.save(&request)? })))
}

#[derive(Deserialize)]
struct PromptRequest {
    #[serde(flatten)]
    draft: RunDraft,
    step: String,
}

async fn prompt(store: Shared, JsonBody(body): JsonBody<PromptRequest>) -> Reply<Option<String>> {
    let PromptRequest { draft, step } = body;
    Ok(Json(draft.prompt(&text_of(&draft, &store)?, &store.folder, &step)))
}

async fn dry_run(store: Shared, JsonBody(draft): JsonBody<RunDraft>) -> Reply<DryRun> {
    Ok(Json(draft.dry_run(&text_of(&draft, &store)?, &store.folder)))
}

fn text_of(draft: &RunDraft, store: &ConfigStore) -> Result<String, RequestError> {
    match &draft.text {
        Some(text) => Ok(text.clone()),
        None => Ok(store.open(&draft.path)?.text),
    }
}

#[derive(Deserialize)]
struct NewProject {
    dir: String,
    template: Option<String>,
}

impl NewProject {
    /// Returns the folder that the user typed. A relative path starts from the parent of `project`.
    fn folder(&self, project: &Path) -> Result<PathBuf, RequestError> {
        let typed = Path::new(self.dir.trim());
        if typed.as_os_str().is_empty() {
            return Err(RequestError::invalid("name a folder"));
        }
        let dir = match (typed.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => project.parent().unwrap_or(project).join(typed),
        };
        Ok(dunce::canonicalize(&dir).unwrap_or(dir))
    }
}

async fn inspect(store: Shared, Query(request): Query<NewProject>) -> Reply<Value> {
    let dir = request.folder(store.project())?;
    let (exists, has_orca) = (dir.exists(), dir.join(ORCA_DIR).exists());
    let empty = dir.read_dir().map_or(!exists, |mut entries| entries.next().is_none());
    let dir = dir.to_string_lossy();
    Ok(Json(json!({ "dir": dir, "exists": exists, "empty": empty, "hasOrca": has_orca })))
}

/// Does the work of `orca-flow init` in another folder.
async fn create_project(store: Shared, JsonBody(request): JsonBody<NewProject>) -> Reply<Value> {
    let root = &request.folder(store.project())?;
    if root.join(ORCA_DIR).exists() {
        let why = "already has a .orca folder; run `orca-flow init` there";
        return Err(RequestError::invalid(format!("{} {why}", root.display())));
    }
    let pipeline = request.template.as_deref().or(Some(builtin::DEFAULT));
    let done = scaffold::run(&scaffold::Request { root, pipeline, force: false });
    let mut created = json!(done.map_err(RequestError::invalid)?);
    created["enter"] = platform::command_line(["cd", &root.to_string_lossy()]).into();
    Ok(Json(created))
}
