//! Renders an agent's Markdown as HTML that can run nothing and load nothing.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, html};

/// Deeper quotes and lists are flattened, because a browser needs minutes for thousands of levels.
const MAX_DEPTH: usize = 32;

pub(crate) fn render(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // The end of each open tag, or `None` for a tag that was left out.
    let mut open: Vec<Option<TagEnd>> = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Start(tag) => {
            let tag = if open.len() < MAX_DEPTH { safe_tag(tag) } else { None };
            open.push(tag.as_ref().map(Tag::to_end));
            tag.map(Event::Start)
        }
        Event::End(_) => open.pop().flatten().map(Event::End),
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        event => Some(event),
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    rendered
}

/// Returns the tag to write for `tag`. An image becomes a link, which loads only when clicked.
fn safe_tag(tag: Tag) -> Option<Tag> {
    match tag {
        Tag::HtmlBlock => Some(Tag::CodeBlock(CodeBlockKind::Indented)),
        Tag::Link { dest_url, title, id, .. } | Tag::Image { dest_url, title, id, .. } => {
            let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
            is_web.then_some(Tag::Link { link_type: LinkType::Inline, dest_url, title, id })
        }
        tag => Some(tag),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_stays_text_and_only_web_links_are_links() {
        let html = render("<b>x</b> [a](javascript:go()) ![b](https://example.com/i.png) **c**");
        let link = r#"<a href="https://example.com/i.png">b</a>"#;
        assert_eq!(html, format!("<p>&lt;b&gt;x&lt;/b&gt; a {link} <strong>c</strong></p>\n"));
    }

    #[test]
    fn endless_nesting_is_flattened() {
        let html = render(&format!("{}deep", "> ".repeat(5000)));
        assert_eq!(
            (html.matches("<blockquote>").count(), html.contains("deep")),
            (MAX_DEPTH, true)
        );
    }
}
