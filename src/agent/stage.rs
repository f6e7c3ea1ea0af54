//! The stages from an issue to a pull request, as roles: what each is told, and what it answers.

use anyhow::{Result, bail};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answer::{Answer, or_empty};
use super::{Access, Review, Template, Tuning, Verdict, schema};
use crate::error::{Failure, Hint};
use crate::ticket::spec::{Decision, Tier};

const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
const DEFAULT_EFFORT: &str = "xhigh";
const MOST_ENTRIES: usize = 100;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Setup,
    Research,
    Interview,
    Plan,
    Execute,
    Debug,
    Verify,
    Review,
    Integrate,
}

impl Stage {
    /// What every stage is told around its own [`Stage::job`].
    pub const FRAME: Template = Template(include_str!("prompts/stages/frame.md"));
    /// The rules and the answer of a stage that changes code.
    pub const WORKING: Template = Template(include_str!("prompts/stages/working.md"));
    /// Follows the usual reviewer's prompt.
    pub const AFTER_REVIEW: Template = Template(include_str!("prompts/stages/after-review.md"));

    pub fn job(self) -> Template {
        Template(match self {
            Self::Setup => include_str!("prompts/stages/setup.md"),
            Self::Research => include_str!("prompts/stages/research.md"),
            Self::Interview => include_str!("prompts/stages/interview.md"),
            Self::Plan => include_str!("prompts/stages/plan.md"),
            Self::Execute => include_str!("prompts/stages/execute.md"),
            Self::Debug => include_str!("prompts/stages/debug.md"),
            Self::Verify => include_str!("prompts/stages/verify.md"),
            Self::Review => include_str!("prompts/stages/review.md"),
            Self::Integrate => include_str!("prompts/stages/integrate.md"),
        })
    }

    pub fn file(self) -> String {
        match self {
            Self::Setup => "Issue.md".into(),
            Self::Integrate => "Integration.md".into(),
            _ => format!("{}.md", crate::text::capitalized(self.into())),
        }
    }

    /// Completes "claude is … drip-7".
    pub fn doing(self) -> &'static str {
        match self {
            Self::Setup => "reading the issue of",
            Self::Research => "researching",
            Self::Interview => "preparing questions on",
            Self::Plan => "planning",
            Self::Execute => "working on",
            Self::Debug => "debugging",
            Self::Verify => "checking",
            Self::Review => "reviewing",
            Self::Integrate => "integrating",
        }
    }

    pub fn access(self) -> Access {
        match self {
            Self::Research => Access::Research,
            Self::Execute | Self::Debug | Self::Integrate => Access::Write,
            _ => Access::Read,
        }
    }

    pub fn tier(self) -> Tier {
        if self == Self::Setup { Tier::Rote } else { Tier::Complex }
    }

    /// The flags, else this stage's variable, else the one for all stages. Without `flags` the stage
    /// has an agent of its own, to which only its own variables apply.
    pub fn tuning(self, flags: Option<&Tuning>) -> Result<Tuning> {
        let read = |name: String| {
            std::env::var(&name).ok().filter(|value| !value.trim().is_empty()).map(|value| (name, value))
        };
        let setting = |what: &str, for_all: &str| {
            read(format!("ISSUE_WORKFLOW_{what}_{}", self.to_string().to_uppercase()))
                .or_else(|| flags.and_then(|_| read(for_all.into())))
        };
        let effort = setting("EFFORT", "CLAUDE_CODE_EFFORT_LEVEL");
        if let Some((name, value)) = effort.as_ref().filter(|(_, value)| !EFFORTS.contains(&value.as_str())) {
            bail!(
                Failure::usage(format!("{name} is '{value}', which is none of {}", EFFORTS.join(", ")))
                    .with(Hint::shell("for the default", format!("unset {name}")))
            );
        }
        // The small model of setup has no levels of effort.
        let usual = flags.filter(|_| self != Self::Setup).map(|_| DEFAULT_EFFORT.into());
        let flags = flags.cloned().unwrap_or_default();
        Ok(Tuning {
            model: flags.model.or(setting("MODEL", "ISSUE_WORKFLOW_MODEL").map(|(_, value)| value)),
            effort: flags.effort.or(effort.map(|(_, value)| value)).or(usual),
        })
    }
}

/// A stage's answer. The answer of the implementer, or of the reviewer, is one too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["document"]), transform = add_verdict_and_review)]
pub struct StageAnswer {
    #[serde(deserialize_with = "or_empty")]
    pub document: String,
    /// As the agent wrote it, so perhaps no stage at all.
    pub next: Option<String>,
    #[serde(alias = "questions", deserialize_with = "or_empty")]
    pub decisions: Vec<Decision>,
    /// What a plan asks for, in words.
    #[serde(rename = "planned")]
    #[schemars(skip)]
    pub criteria: Vec<String>,
    #[schemars(skip)]
    pub verdict: Option<Verdict>,
    #[schemars(skip)]
    pub review: Option<Review>,
}

/// An agent gives the fields of a verdict or a review beside `document`, and not nested as they are stored.
/// A plan's criteria have a `text` and no `id` yet.
fn add_verdict_and_review(answer: &mut Schema) {
    let mut verdict = schema::of::<Verdict>();
    let criterion = &mut verdict["properties"]["criteria"]["items"];
    criterion["properties"]["text"] = schema::of::<String>();
    criterion["required"] = Value::Array(Vec::new());
    let Some(Value::Object(fields)) = answer.get_mut("properties") else { return };
    for part in [verdict, schema::of::<Review>()] {
        fields.extend(part["properties"].as_object().cloned().unwrap_or_default());
    }
}

impl StageAnswer {
    /// One that git tf writes itself.
    pub fn saying(document: impl Into<String>) -> Self {
        Self { document: document.into(), ..Self::default() }
    }

    /// The verdict's fields, where it has them. It need not say that it is complete.
    fn verdict_in(json: &Value) -> Result<Verdict, String> {
        let mut json = json.clone();
        if json["status"].is_null() {
            json["status"] = "complete".into();
        }
        if let Some(criteria) = json["criteria"].as_array_mut() {
            criteria.retain(|entry| entry["id"].is_string());
        }
        Verdict::from_json(&json)
    }
}

impl Answer for StageAnswer {
    const KEY: &str = "document";
    const NOUN: &str = "a stage's document";

    fn from_json(json: &Value) -> Result<Self, String> {
        let wrong = |why: String| format!("gave an answer that is not {} ({why})", Self::NOUN);
        if ["document", "next", "status", "approve", "summary"].iter().all(|key| json[key].is_null()) {
            return Err(wrong("it has no `document`".into()));
        }
        let given = ["document", "next", "decisions", "questions"].into_iter();
        let given: Value = given.filter_map(|key| Some((key, json.get(key)?.clone()))).collect();
        let mut answer = Self::deserialize(given).map_err(|error| wrong(error.to_string()))?;
        // Beside a document, `status` may mean something else. A stage that needs a verdict asks again.
        let verdict = Self::verdict_in(json);
        if answer.document.trim().is_empty() {
            answer.document = verdict.clone()?.summary;
        }
        let criteria = json["criteria"].as_array().into_iter().flatten();
        let criteria = criteria.filter_map(|entry| entry.as_str().or(entry["text"].as_str()));
        answer.criteria =
            criteria.filter(|text| text.contains(char::is_alphanumeric)).map(Into::into).collect();
        answer.review = (!json["approve"].is_null()).then(|| Review::from_json(json)).transpose()?;
        answer.verdict = verdict.ok();
        answer.defect().map_or(Ok(answer), |why| Err(wrong(why)))
    }

    fn defect(&self) -> Option<String> {
        if self.criteria.len().max(self.decisions.len()) > MOST_ENTRIES {
            Some(format!("it has more than {MOST_ENTRIES} criteria or decisions"))
        } else if self.decisions.iter().any(|decision| decision.options.len() <= decision.recommended.max(1))
        {
            Some("a decision needs two or more options, and `recommended` counts them from 0".into())
        } else {
            None
        }
    }
}
