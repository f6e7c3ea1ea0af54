//! What a search gives. Nothing here holds a whole secret.

use std::ops::Range;
use std::sync::Arc;

use crate::publish::finding::FindingId;

/// One occurrence of a secret in a text.
#[derive(Clone)]
pub struct Hit {
    pub secret: Arc<Secret>,
    pub span: Range<usize>,
    pub line: usize,
    /// It is in UTF-16, and its span is within a UTF-8 copy of the text.
    pub is_wide: bool,
}

pub struct Secret {
    /// A position in `Rules::all`.
    pub rule: usize,
    pub id: FindingId,
    pub redacted: String,
    /// The allowlists that excuse it in certain paths or commits.
    pub excused_by: Vec<usize>,
}
