//! Checks that a change touches only documents and comments, and that its local links resolve.

use std::path::Path;

use pulldown_cmark::{Event, Parser, Tag};
use url::Url;

use crate::checks::markdown::inline;
use crate::checks::repo::{describe, how_to_undo};
use crate::checks::{Context, Faults, Result};

pub(crate) fn docs(context: &Context) -> Result<String> {
    let (repo, base) = (&context.repo, context.base()?);
    let present = repo.present_tree()?;
    let changes = repo.git.changes(&base, &present)?;
    let mut faults = Faults::default();
    for change in &changes {
        let (path, file) = (change.path(), repo.root.join(change.path()));
        let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if matches!(extension.as_str(), "md" | "mdx" | "markdown") {
            let links = local_links(&repo.text_of(&present, &path));
            for link in links.iter().filter(|link| !resolves(&file, link)) {
                let (page, link) = (inline(&path), inline(link));
                faults.add(format!("broken link: {page} points to {link}, which does not exist"));
            }
        } else if !is_document(&path, &extension) {
            let [old, new] = [&base, &present].map(|tree| repo.text_of(tree, &path));
            if !code_lines(&old, &extension).eq(code_lines(&new, &extension)) {
                let undo = how_to_undo(change, &base);
                faults.add(format!("code changed: {}. {undo}", describe(change)));
            }
        }
    }
    faults.fail_if_any("The change is not only to documentation")?;
    Ok(format!("Only documents and comments changed (files: {}); links resolve.", changes.len()))
}

fn is_document(path: &str, extension: &str) -> bool {
    let in_docs = path.split('/').any(|part| matches!(part, "doc" | "docs"));
    match extension {
        "rst" | "adoc" | "org" => true,
        "txt" | "html" | "svg" | "png" | "jpg" | "gif" if in_docs => true,
        _ => matches!(path.rsplit('/').next(), Some("README" | "README.txt" | "CHANGELOG")),
    }
}

/// Returns the lines that are not blank, not whole-line comments and not doc strings.
fn code_lines<'a>(text: &'a str, extension: &str) -> impl Iterator<Item = &'a str> {
    let (line_comment, block_comment) = match extension {
        "py" | "pyi" => ("#", Some(("\"\"\"", "\"\"\""))),
        "sh" | "bash" | "rb" | "pl" | "r" | "ex" | "toml" | "yaml" | "yml" | "" => ("#", None),
        "sql" | "lua" | "hs" => ("--", None),
        _ => ("//", Some(("/*", "*/"))),
    };
    let (mut in_comment, mut in_string) = (false, false);
    text.lines().map(str::trim_end).filter(move |line| {
        let mut rest = line.trim_start();
        if let Some((open, close)) = block_comment {
            // In Python, the quotes that end a long string must not be taken to begin a doc string.
            let is_code = in_string || !rest.starts_with(open) && !rest.starts_with(line_comment);
            if open == close && !in_comment && is_code {
                in_string ^= rest.matches(open).count() % 2 == 1;
                return in_string || !rest.is_empty();
            }
            if !in_comment && let Some(inside) = rest.strip_prefix(open) {
                (in_comment, rest) = (true, inside);
            }
            if in_comment {
                let Some((_, after)) = rest.split_once(close) else { return false };
                (in_comment, rest) = (false, after);
            }
        }
        !rest.is_empty() && (!rest.starts_with(line_comment) || rest.starts_with("#!"))
    })
}

fn local_links(page: &str) -> Vec<String> {
    let targets = Parser::new(page).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    // A link that starts with a slash is often a route of a published site, and not a file.
    let is_local = |link: &String| !link.starts_with(['#', '/']) && !link.contains([':', '@']);
    targets.map(|link| link.to_string()).filter(is_local).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let url = Url::from_file_path(page).ok().and_then(|page| page.join(link).ok());
    let target = url.and_then(|url| url.to_file_path().ok());
    target.is_some_and(|path| path.exists() || path.with_extension("md").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_doc_strings_are_not_code() {
        let code = |text, extension| code_lines(text, extension).collect::<Vec<_>>();
        let c = "/** a\n * b */\n// c\n*p = 1;\n/* d */ e()";
        assert_eq!(code(c, "c"), ["*p = 1;", "/* d */ e()"]);
        let python = "def f():\n  \"\"\"a\n  b\"\"\"\n  # c\n  g()";
        assert_eq!(code(python, "py"), ["def f():", "  g()"]);
        let query = ["q = \"\"\"", "# a", "\"\"\"", "run(q)"];
        assert_eq!(code("q = \"\"\"\n# a\n\"\"\"\nrun(q)\n# b", "py"), query);
        assert_eq!(code("#[test]\n/// a", "rs"), ["#[test]"]);
    }
}
