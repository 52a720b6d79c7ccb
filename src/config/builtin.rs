//! The pipelines that are compiled in.

const PIPELINES: &[(&str, &str)] = &[
    ("sdlc", include_str!("../../configs/sdlc.json5")),
    ("sdlc-fast", include_str!("../../configs/sdlc-fast.json5")),
    ("fixbug", include_str!("../../configs/fixbug.json5")),
    ("cr", include_str!("../../configs/cr.json5")),
    ("contract", include_str!("../../configs/contract.json5")),
    ("shipcheck", include_str!("../../configs/shipcheck.json5")),
    ("doc-sync", include_str!("../../configs/doc-sync.json5")),
    ("adversarial-review", include_str!("../../configs/adversarial-review.json5")),
];

/// Pipelines that other commands run. They are not offered to users.
const INTERNAL: &[(&str, &str)] = &[
    ("issue-screen", include_str!("../../configs/issue-screen.json5")),
    ("issue-draft", include_str!("../../configs/issue-draft.json5")),
];

/// The pipeline that runs when a project has no config.
pub(crate) const DEFAULT: &str = "sdlc";

pub fn names() -> impl Iterator<Item = &'static str> {
    PIPELINES.iter().map(|(name, _)| *name)
}

pub fn text(name: &str) -> Option<&'static str> {
    PIPELINES.iter().chain(INTERNAL).find(|(known, _)| *known == name).map(|(_, text)| *text)
}
