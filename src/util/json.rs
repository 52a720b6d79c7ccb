//! Converts JSON values for the parser that edits a file and keeps its comments and layout.

use jsonc_parser::cst::CstInputValue;
use serde_json::Value;

pub(crate) fn to_cst(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(yes) => CstInputValue::Bool(*yes),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, v)| (key.clone(), to_cst(v))).collect())
        }
    }
}
