//! Go.

use super::stack::Stack;
use super::survey::Survey;

pub fn detect(survey: &Survey) -> Option<Stack> {
    if survey.has("go.work") {
        // `./...` stops at the border of a module.
        return Some(Stack::tested_by("go test $(go list -m -f '{{.Path}}/...')", "go.work"));
    }
    survey.first_of(["go.mod"]).map(|manifest| Stack::tested_by("go test ./...", manifest))
}
