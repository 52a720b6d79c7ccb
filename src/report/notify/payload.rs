//! Builds each provider's request body. The text forms no mention and no markup, and the provider
//! does not fetch a preview of an address in the text.

use serde_json::{Value, json};

use super::Notification;
use super::config::Provider;
use crate::report::documents::markup;

/// In UTF-16 units. Telegram and WhatsApp refuse more than 4,096 characters, Slack advises 4,000,
/// and 4,000 fit in the 28 KB that Teams accepts.
const MAX_LENGTH: usize = 4000;

pub(crate) fn body(provider: &Provider, notification: &Notification) -> Value {
    match provider {
        Provider::Generic => notification.data.clone(),
        Provider::Slack => json!({
            "text": text(notification, for_slack, "\n"),
            "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
        }),
        Provider::Telegram { chat } => json!({
            "chat_id": chat, "text": text(notification, str::to_owned, "\n"),
            "link_preview_options": { "is_disabled": true },
        }),
        Provider::WhatsApp { to, .. } => json!({
            "messaging_product": "whatsapp", "to": to, "type": "text",
            "text": { "body": text(notification, str::to_owned, "\n") },
        }),
        Provider::Teams => json!({
            "type": "message",
            "attachments": [{
                "contentType": "application/vnd.microsoft.card.adaptive",
                "content": {
                    "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                    "type": "AdaptiveCard", "version": "1.4",
                    "body": [{ "type": "TextBlock", "text": text(notification, for_teams, "\n\n"), "wrap": true }],
                },
            }],
        }),
    }
}

/// Joins the lines that fit. A line is never cut, because half a command is a wrong command.
fn text(message: &Notification, escape: fn(&str) -> String, line_break: &str) -> String {
    let prose = message.lines.iter().map(|line| without_mentions(line));
    let commands = message.commands.iter().map(|hint| format!("{}: {}", hint.label, hint.command));
    let mut text = String::from("[orca-flow]");
    for (index, line) in prose.chain(commands).enumerate() {
        let line = [if index == 0 { " " } else { line_break }, &escape(&line)].concat();
        if text.encode_utf16().chain(line.encode_utf16()).count() <= MAX_LENGTH {
            text += &line;
        }
    }
    text
}

/// Puts an invisible word joiner after `@`, so that a chat pings nobody. Email addresses are kept.
fn without_mentions(line: &str) -> String {
    let mut escaped = String::new();
    for c in line.chars() {
        let is_in_word = escaped.ends_with(|before: char| before.is_ascii_alphanumeric());
        escaped.push(c);
        if c == '@' && !is_in_word {
            escaped.push('\u{2060}');
        }
    }
    escaped
}

fn for_slack(line: &str) -> String {
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A TextBlock is Markdown.
fn for_teams(line: &str) -> String {
    markup::escape(line, "\\*[]<")
}
