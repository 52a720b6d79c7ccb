//! Suggests the word that the user probably meant.

use super::diagnostic::quoted;

/// Returns the known word of which `typed` is a misspelling. Case, `-` and `_` are ignored.
pub(super) fn near_miss<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const MAX_WORD_BYTES: usize = 100;
    let fold = |word: &str| word.replace(['-', '_', ' '], "").to_lowercase();
    if typed.len() > MAX_WORD_BYTES {
        return None;
    }
    let typed = fold(typed);
    let mut near = Vec::new();
    for word in known.filter(|word| word.len() <= MAX_WORD_BYTES) {
        let folded = fold(word);
        let allowed = if folded.len() >= 8 { 2 } else { 1 };
        if typed.len().abs_diff(folded.len()) <= allowed
            && let distance = strsim::osa_distance(&typed, &folded)
            && distance <= allowed
        {
            near.push((distance, word));
        }
    }
    near.into_iter().min_by_key(|(distance, _)| *distance).map(|(_, word)| word)
}

/// Returns the fix for a name that is not among `known`, or `otherwise` if `known` is empty.
pub(crate) fn choose<'a>(
    typed: &str,
    known: impl Iterator<Item = &'a str> + Clone,
    otherwise: &str,
) -> String {
    const MAX_LISTED: usize = 15;
    if let Some(meant) = near_miss(typed, known.clone()) {
        return format!("did you mean {}?", quoted(meant));
    }
    let mut names: Vec<String> = known.take(MAX_LISTED + 1).map(quoted).collect();
    if let Some(last) = names.get_mut(MAX_LISTED) {
        *last = "…".into();
    }
    if names.is_empty() { otherwise.into() } else { format!("use one of {}", names.join(", ")) }
}
