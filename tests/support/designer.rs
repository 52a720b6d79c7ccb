//! Starts the designer, and sends it the same requests as its web page does.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{BIN, Project};

pub struct Designer {
    child: Child,
    /// The start of every URL, such as `http://127.0.0.1:1234`.
    pub origin: String,
    pub token: String,
}

pub struct Answer {
    pub status: u16,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Designer {
    pub fn start(project: &Project) -> Self {
        Self::with(project, &["--no-open"])
    }

    pub fn with(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(BIN);
        command.args(["design", "--port", "0"]).args(flags);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (origin, token) = line.strip_prefix("listening ").unwrap().split_once("/?t=").unwrap();
        Self { child, origin: origin.into(), token: token.into() }
    }

    /// Sends a request with only these headers. It is a POST if it has a body, and a GET otherwise.
    pub fn send(&self, path: &str, headers: &[(&str, &str)], body: Option<&Value>) -> Answer {
        let method = if body.is_some() { "POST" } else { "GET" };
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = request.header("content-type", "application/json");
        let request = request.body(body.map(Value::to_string).unwrap_or_default()).unwrap();
        let agent = ureq::config::Config::builder().http_status_as_error(false).proxy(None).build();
        let mut response = agent.new_agent().run(request).unwrap();
        Answer {
            status: response.status().as_u16(),
            body: response.body_mut().read_to_string().unwrap(),
        }
    }

    pub fn get(&self, route: &str) -> Answer {
        self.send(&format!("/api/{route}"), &[("x-designer-token", &self.token)], None)
    }

    pub fn post(&self, route: &str, body: Value) -> Answer {
        self.send(&format!("/api/{route}"), &[("x-designer-token", &self.token)], Some(&body))
    }

    /// Opens a config, makes these edits and saves it.
    #[track_caller]
    pub fn edit(&self, path: &str, edits: Value) {
        let opened = self.get(&format!("config?path={path}")).json();
        let edited = self.post("edit", json!({ "text": opened["text"], "edits": edits })).json();
        let save = json!({ "path": path, "text": edited["text"], "version": opened["version"] });
        self.post("save", save).json();
    }
}

impl Drop for Designer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
