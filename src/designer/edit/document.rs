//! A config's concrete syntax tree, and the small changes that edits are made of.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{
    CstArray, CstContainerNode, CstInputValue, CstLeafNode, CstNode, CstObject, CstObjectProp,
    CstRootNode,
};
use serde_json::{Map, Value};

use super::Error;
use super::style::{self, Style};
use crate::config::syntax::{self, Node, NodeKind};
use crate::config::{JsonPath, Key};
use crate::util::json::to_cst;

/// Replaces a tab inside a string, which JSON5 allows but the tree's parser rejects. Unicode
/// reserves this noncharacter for such use inside a program.
const TAB_PLACEHOLDER: &str = "\u{fdd0}";

pub(crate) struct Document {
    root: CstRootNode,
    style: Style,
}

impl Document {
    pub(crate) fn new(text: &str, tree: &Node) -> Result<Self, Error> {
        if text.contains(TAB_PLACEHOLDER) {
            return Err(Error::Syntax);
        }
        let mut strings = Vec::new();
        tree.visit(&mut |node| match &node.kind {
            NodeKind::String(_) => strings.push(node.span.clone()),
            NodeKind::Object(members) => strings.extend(members.iter().map(|m| m.key_span.clone())),
            _ => {}
        });
        strings.sort_by_key(|span| span.start);
        let (mut masked, mut copied_to) = (String::new(), 0);
        for span in strings {
            masked += &text[copied_to..span.start];
            masked += &text[span.clone()].replace('\t', TAB_PLACEHOLDER);
            copied_to = span.end;
        }
        masked.push_str(&text[copied_to..]);
        let root =
            CstRootNode::parse(&masked, &ParseOptions::default()).map_err(|_| Error::Syntax)?;
        Ok(Self { root, style: Style::of(text, tree) })
    }

    pub(crate) fn text(&self) -> String {
        self.root.to_string().replace(TAB_PLACEHOLDER, "\t")
    }

    pub(crate) fn set(&self, path: &JsonPath, value: &Value) -> Result<(), Error> {
        let mut node = self.find(&[])?;
        for (depth, key) in path.0.iter().enumerate() {
            if let Some(next) = child(&node, key) {
                node = next;
                continue;
            }
            // The rest of the path does not exist yet.
            let wrap = |inner: Value, key: &Key| match key {
                Key::Name(name) => Ok(Map::from_iter([(name.clone(), inner)]).into()),
                Key::Index(_) => Err(Error::NoSuchPath),
            };
            let inner = path.0[depth + 1..].iter().rev().try_fold(value.clone(), wrap)?;
            match (node.as_object(), key) {
                (Some(object), Key::Name(name)) => self.add_field(&object, name, &inner),
                _ => self.replace(&node, &wrap(inner, key)?),
            }
            return Ok(());
        }
        self.merge(&node, value);
        Ok(())
    }

    pub(crate) fn insert(&self, path: &JsonPath, value: &Value) -> Result<(), Error> {
        let [parent @ .., Key::Index(index)] = &path.0[..] else { return Err(Error::NoSuchPath) };
        match self.find(parent).ok().and_then(|node| node.as_array()) {
            Some(list) => self.insert_item(&list, (*index).min(list.elements().len()), value),
            None => self.set(&JsonPath(parent.into()), &vec![value.clone()].into())?,
        }
        Ok(())
    }

    /// Does nothing if `path` does not exist.
    pub(crate) fn remove(&self, path: &JsonPath) -> Result<(), Error> {
        let (key, parent) = path.0.split_last().ok_or(Error::NoSuchPath)?;
        let Ok(parent) = self.find(parent) else { return Ok(()) };
        match key {
            Key::Name(name) => property(&parent, name).into_iter().for_each(CstObjectProp::remove),
            Key::Index(_) => child(&parent, key).into_iter().for_each(remove_with_comments),
        }
        Ok(())
    }

    pub(crate) fn move_to(&self, path: &JsonPath, to: usize) -> Result<(), Error> {
        let [parent @ .., Key::Index(from)] = &path.0[..] else { return Err(Error::NoSuchPath) };
        let list = self.find(parent)?.as_array().ok_or(Error::NoSuchPath)?;
        if to.max(*from) >= list.elements().len() {
            return Err(Error::NoSuchPath);
        }
        // The moved item goes just before or after the item at `to`. The others keep their order.
        list.sort_elements().by_key(|item| match item.element_index().unwrap_or_default() {
            index if index == *from => (to, if to > *from { 1 } else { -1 }),
            index => (index, 0),
        });
        Ok(())
    }

    pub(crate) fn rename_key(&self, path: &JsonPath, to: &str) -> Result<(), Error> {
        let [parent @ .., Key::Name(name)] = &path.0[..] else { return Err(Error::NoSuchPath) };
        let parent = self.find(parent)?;
        if name != to && property(&parent, to).is_some() {
            return Err(Error::Taken(to.into()));
        }
        style::rename(&property(&parent, name).ok_or(Error::NoSuchPath)?, to);
        Ok(())
    }

    /// Returns the length of the list at `keys`, if there is a list.
    pub(crate) fn length(&self, keys: &[Key]) -> Option<usize> {
        Some(self.find(keys).ok()?.as_array()?.elements().len())
    }

    fn find(&self, keys: &[Key]) -> Result<CstNode, Error> {
        let top = self.root.value().ok_or(Error::Syntax)?;
        keys.iter().try_fold(top, |node, key| child(&node, key)).ok_or(Error::NoSuchPath)
    }

    /// Gives `node` this value, and rewrites as little text as possible.
    fn merge(&self, node: &CstNode, value: &Value) {
        if has_value(node, value) {
            return;
        }
        match (value, node.as_string_lit(), node.as_array(), node.as_object()) {
            (Value::String(text), Some(string), ..) => style::set_text(&string, text),
            (Value::Array(items), _, Some(list), _) => self.merge_list(&list, items),
            (Value::Object(map), .., Some(object)) => self.merge_object(&object, map),
            _ => self.replace(node, value),
        }
    }

    fn merge_list(&self, list: &CstArray, items: &[Value]) {
        let old = list.elements();
        let same = |(node, item): &(&CstNode, &Value)| has_value(node, item);
        let head = old.iter().zip(items).take_while(same).count();
        let tail =
            old[head..].iter().rev().zip(items[head..].iter().rev()).take_while(same).count();
        let (old, new) = (&old[head..old.len() - tail], &items[head..items.len() - tail]);
        old.iter().zip(new).for_each(|(node, item)| self.merge(node, item));
        old.iter().skip(new.len()).cloned().for_each(remove_item);
        for (offset, item) in new.iter().enumerate().skip(old.len()) {
            self.insert_item(list, head + offset, item);
        }
    }

    fn merge_object(&self, object: &CstObject, map: &Map<String, Value>) {
        for property in object.properties() {
            let name = property.decoded_name().unwrap_or_default();
            match (map.get(&name), property.value()) {
                (Some(value), Some(node)) => self.merge(&node, value),
                _ if syntax::is_comment(&name) => {}
                _ => property.remove(),
            }
        }
        for (name, value) in map.iter().filter(|(name, _)| object.get(name).is_none()) {
            self.add_field(object, name, value);
        }
    }

    fn add_field(&self, object: &CstObject, name: &str, value: &Value) {
        let properties = object.properties();
        let mut head = object.children().into_iter().take_while(|c| c.as_object_prop().is_none());
        if !head.any(|trivia| trivia.is_newline())
            && let Some(last) = properties.last().and_then(CstObjectProp::value)
        {
            // The tree's own insert would spread this object over several lines. The tree writes a
            // number exactly as given, so the last value and the new field are passed as a number.
            let joined = format!("{last}, {}", self.style.inline_field(name, value));
            replace_node(&last, CstInputValue::Number(joined));
            return;
        }
        // A long last field stays last, so that short fields are not overlooked below it.
        let names: Vec<_> = properties.iter().flat_map(CstObjectProp::decoded_name).collect();
        let mut index = names.len();
        if let [rest @ .., last] = &names[..]
            && matches!(last.as_str(), "spec" | "pipeline")
        {
            index = rest.iter().rposition(|name| !syntax::is_comment(name)).map_or(0, |at| at + 1);
        }
        self.style.apply_to_property(&object.insert(index, name, to_cst(value)));
    }

    fn insert_item(&self, list: &CstArray, index: usize, value: &Value) {
        self.style.apply(&list.insert(index, to_cst(value)));
    }

    fn replace(&self, node: &CstNode, value: &Value) {
        replace_node(node, to_cst(value)).iter().for_each(|new| self.style.apply(new));
    }
}

fn replace_node(node: &CstNode, input: CstInputValue) -> Option<CstNode> {
    match node.clone() {
        CstNode::Container(CstContainerNode::Object(old)) => old.replace_with(input),
        CstNode::Container(CstContainerNode::Array(old)) => old.replace_with(input),
        CstNode::Leaf(CstLeafNode::StringLit(old)) => old.replace_with(input),
        CstNode::Leaf(CstLeafNode::NumberLit(old)) => old.replace_with(input),
        CstNode::Leaf(CstLeafNode::BooleanLit(old)) => old.replace_with(input),
        CstNode::Leaf(CstLeafNode::NullKeyword(old)) => old.replace_with(input),
        _ => None,
    }
}

fn property(node: &CstNode, name: &str) -> Option<CstObjectProp> {
    node.as_object()?.get(name)
}

fn child(node: &CstNode, key: &Key) -> Option<CstNode> {
    match key {
        Key::Name(name) => property(node, name)?.value(),
        Key::Index(index) => node.as_array()?.elements().into_iter().nth(*index),
    }
}

fn has_value(node: &CstNode, value: &Value) -> bool {
    syntax::parse(&node.to_string().replace(TAB_PLACEHOLDER, "\t"))
        .is_ok_and(|tree| tree.to_value() == *value)
}

/// Also removes the comments directly above the item, which would seem to describe the next item.
fn remove_with_comments(item: CstNode) {
    let mut above: Vec<CstNode> = item.previous_siblings().take_while(CstNode::is_trivia).collect();
    // A comment on the line of the previous item belongs to that item.
    above.truncate(above.iter().rposition(CstNode::is_newline).map_or(0, |at| at + 1));
    let mut lines = above.split(CstNode::is_newline);
    let own_line = lines.next().map_or(0, <[_]>::len);
    let comment_lines = lines.take_while(|line| line.iter().any(CstNode::is_comment));
    let length: usize = comment_lines.map(|line| line.len() + 1).sum();
    for trivia in &above[own_line..own_line + length] {
        match trivia.as_comment() {
            // Removing the comment's node would also remove a line end that must stay.
            Some(comment) => comment.set_raw_value(String::new()),
            None => trivia.clone().remove(),
        }
    }
    remove_item(item);
}

/// Removes an item of a list, and any space that would be left after the opening bracket.
fn remove_item(item: CstNode) {
    let bracket = item.previous_sibling().filter(|before| before.token_char() == Some('['));
    item.remove();
    let space = bracket.and_then(|bracket| bracket.next_sibling()).filter(CstNode::is_whitespace);
    space.into_iter().for_each(CstNode::remove);
}
