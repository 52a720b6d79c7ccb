//! The JavaScript, CSS and HTML of all pages, compiled into the binary.
//!
//! The designer's files are served one by one. The other pages open from `file://`, where a module
//! cannot import another module, so each of those pages is bundled into one HTML file.

/// Lists each file of a folder as its path below `src/web/` and its text.
macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$((concat!($folder, $name), include_str!(concat!($folder, $name)))),*]
    };
}

type Files = &'static [(&'static str, &'static str)];

// In a bundle, a module comes after the modules that it imports, and all top-level names differ.
const SHARED: Files = files!("shared/":
    "theme.css", "page.css", "dom.js", "format.js", "parts.js", "feed.js", "frame.js");
const GRAPH: Files = files!("shared/": "graph.js");
const STATUS: Files = files!("status/":
    "viewer.css", "run.js", "summary.js", "progress.js", "usage.js", "documents.js", "viewer.js",
    "main.js");
const BATCH: Files = files!("batch/": "overview.css", "overview.js");
const DESIGNER: Files = files!("designer/":
    "api.js", "app.js", "cards.js", "dialogs.js", "editing.js", "events.js", "files.js", "form.js",
    "forms.css", "graph_panel.js", "header.js", "inputs.js", "inspector.js", "layout.css",
    "parts.js", "project.js", "run.js", "settings.js", "source.js", "state.js", "widgets.js");

pub(crate) const DESIGNER_PAGE: &str = include_str!("designer/index.html");

/// Returns the path and the text of each file that the designer's page may load.
pub(crate) fn designer_files() -> Vec<(&'static str, &'static str)> {
    [SHARED, GRAPH, DESIGNER].concat()
}

pub(crate) fn status_page() -> String {
    bundle(&[SHARED, GRAPH, STATUS].concat())
}

pub(crate) fn batch_page() -> String {
    bundle(&[SHARED, BATCH].concat())
}

fn bundle(files: &[(&str, &str)]) -> String {
    let (mut style, mut script) = (String::new(), String::new());
    for (path, text) in files {
        if path.ends_with(".css") {
            style.push_str(text);
        } else {
            script.push_str(&without_imports(text));
        }
    }
    let page = include_str!("shared/page.html");
    page.replacen("/* script */", &script, 1).replacen("/* style */", &style, 1)
}

/// Removes the `import` statements, also those that are wrapped over several lines.
fn without_imports(module: &str) -> String {
    let mut kept = String::new();
    let mut is_in_import = false;
    for line in module.split_inclusive('\n') {
        if is_in_import || line.starts_with("import ") {
            // The quoted path of the module is the last part of the statement.
            is_in_import = !line.contains(['"', '\'']);
        } else {
            kept.push_str(line);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_removed_on_one_line_and_on_several() {
        let module = "import { a } from './a.js';\nimport {\n  b,\n} from \"./b.js\";\nf(\"a\");\n";
        assert_eq!(without_imports(module), "f(\"a\");\n");
    }

    #[test]
    fn a_bundled_module_imports_only_earlier_modules_and_renames_nothing() {
        let import = regex::Regex::new(r#"(?m)^\s*import\b([^"']*)["'][./]*([^"']*)"#).unwrap();
        for files in [[SHARED, GRAPH, STATUS].concat(), [SHARED, BATCH].concat()] {
            for (index, (path, text)) in files.iter().enumerate() {
                assert!(!import.is_match(&without_imports(text)), "{path} keeps an import");
                for (statement, [names, source]) in import.captures_iter(text).map(|c| c.extract())
                {
                    let is_earlier = files[..index].iter().any(|(path, _)| path.ends_with(source));
                    assert!(is_earlier && !names.contains(" as "), "{path}: {statement}");
                }
            }
        }
    }
}
