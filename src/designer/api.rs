//! The requests that the page makes.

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
use super::new_project::{self, CreatedProject, TargetFolder};
use super::store::{ConfigStore, OpenedConfig, SaveRequest};
use crate::config::{self, builtin};
use crate::web;

/// The page's own files are served below this path. They hold no secret, so they need no token.
pub(crate) const PUBLIC_PREFIX: &str = "/assets/";

type Shared = State<Arc<ConfigStore>>;
type Reply<T> = Result<Json<T>, RequestError>;

pub(crate) fn routes() -> Router<Arc<ConfigStore>> {
    let mut routes = Router::new().route("/", get(Html(web::DESIGNER_PAGE)));
    for (path, text) in web::designer_files() {
        let kind = if path.ends_with(".css") { "text/css" } else { "text/javascript" };
        routes =
            routes.route(&format!("{PUBLIC_PREFIX}{path}"), get(([(CONTENT_TYPE, kind)], text)));
    }
    routes
        .route("/api/state", get(state))
        .route("/api/config", get(open))
        .route("/api/edit", post(apply_edits))
        .route("/api/save", post(save))
        .route("/api/prompt", post(prompt))
        .route("/api/dry-run", post(dry_run))
        .route("/api/scaffold/preview", get(inspect))
        .route("/api/scaffold", post(scaffold))
}

async fn state(store: Shared) -> Json<Value> {
    let built_ins =
        builtin::names().map(|name| json!({ "name": name, "text": builtin::text(name) }));
    Json(json!({
        "project": store.project().to_string_lossy(),
        "configs": store.list(),
        "defaultConfig": config::DEFAULT_FILE,
        "builtIns": built_ins.collect::<Value>(),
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

async fn inspect(store: Shared, Query(request): Query<NewProject>) -> Reply<TargetFolder> {
    new_project::inspect(store.project(), &request.dir).map(Json)
}

async fn scaffold(store: Shared, JsonBody(request): JsonBody<NewProject>) -> Reply<CreatedProject> {
    let target = new_project::inspect(store.project(), &request.dir)?;
    new_project::create(target, request.template.as_deref().unwrap_or(builtin::DEFAULT)).map(Json)
}
