//! The requests that the page makes.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::analysis::{self, Analysis, DryRun, Trial};
use super::edit::{self, Edit};
use super::new_project::{self, Made, Target};
use super::refusal::{Body, Refusal};
use super::store::{Opened, Store};
use crate::config::{self, builtin};
use crate::web;

/// The page's own files are served below this path. They hold no secret, so they need no token.
pub const PUBLIC_PREFIX: &str = "/assets/";

type Shared = State<Arc<Store>>;
type Reply<T> = Result<Json<T>, Refusal>;

pub fn routes() -> Router<Arc<Store>> {
    let mut routes = Router::new().route("/", get(Html(web::DESIGNER_PAGE)));
    for (path, text) in web::designer_files() {
        let kind = if path.ends_with(".css") { "text/css" } else { "text/javascript" };
        routes =
            routes.route(&format!("{PUBLIC_PREFIX}{path}"), get(([(CONTENT_TYPE, kind)], text)));
    }
    routes
        .route("/api/state", get(state))
        .route("/api/config", get(open))
        .route("/api/edit", post(change))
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
struct Open {
    path: String,
}

async fn open(store: Shared, Query(request): Query<Open>) -> Reply<Opened> {
    store.open(&request.path).map(Json)
}

#[derive(Deserialize)]
struct Change {
    text: String,
    edits: Vec<Edit>,
}

async fn change(store: Shared, Body(request): Body<Change>) -> Reply<Analysis> {
    let text = request.edits.iter().try_fold(request.text, |text, one| edit::apply(&text, one));
    let text = text.map_err(|error| Refusal::Invalid(error.to_string()))?;
    Ok(Json(analysis::analyse(text, store.folder())))
}

#[derive(Deserialize)]
struct Save {
    path: String,
    text: String,
    version: Option<String>,
}

async fn save(store: Shared, Body(request): Body<Save>) -> Reply<Value> {
    let version = store.save(&request.path, &request.text, request.version.as_deref())?;
    Ok(Json(json!({ "version": version })))
}

#[derive(Deserialize)]
struct Prompt {
    #[serde(flatten)]
    trial: Trial,
    step: String,
}

async fn prompt(
    store: Shared,
    Body(Prompt { trial, step }): Body<Prompt>,
) -> Reply<Option<String>> {
    Ok(Json(trial.prompt(&text_of(&trial, &store)?, store.folder(), &step)))
}

async fn dry_run(store: Shared, Body(trial): Body<Trial>) -> Reply<DryRun> {
    Ok(Json(trial.dry_run(&text_of(&trial, &store)?, store.folder())))
}

fn text_of(trial: &Trial, store: &Store) -> Result<String, Refusal> {
    trial.text.clone().map_or_else(|| Ok(store.open(&trial.path)?.text), Ok)
}

#[derive(Deserialize)]
struct NewProject {
    dir: String,
    template: Option<String>,
}

async fn inspect(store: Shared, Query(request): Query<NewProject>) -> Reply<Target> {
    new_project::inspect(store.project(), &request.dir).map(Json)
}

async fn scaffold(store: Shared, Body(request): Body<NewProject>) -> Reply<Made> {
    let pipeline = request.template.as_deref().unwrap_or(builtin::DEFAULT);
    new_project::create(store.project(), &request.dir, pipeline).map(Json)
}
