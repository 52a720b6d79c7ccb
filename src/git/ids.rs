//! The ids of git objects. Each kind has its own type, so that a commit is never used as a tree.

text_id!(TreeId, CommitId);

/// How many characters of an id are shown to people.
const SHORT_LENGTH: usize = 12;

impl TreeId {
    pub(crate) fn short(&self) -> &str {
        self.0.get(..SHORT_LENGTH).unwrap_or(&self.0)
    }
}

impl CommitId {
    pub(crate) fn short(&self) -> &str {
        self.0.get(..SHORT_LENGTH).unwrap_or(&self.0)
    }
}
