//! The journal as `log` lays it out, with prompts and transcripts.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use crate::lifecycle::Event;
use crate::store::Entry;
use crate::text;

const TRANSCRIPT_LINES: usize = 60;

#[derive(Serialize)]
pub struct Logged {
    #[serde(flatten)]
    pub entry: Entry<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<String>,
}

pub fn render(logged: &[Logged], is_one_ticket: bool, in_full: bool) -> Result<String> {
    let mut out = String::new();
    let mut block = |heading: Option<String>, body: &str| -> Result<()> {
        heading.iter().try_for_each(|heading| writeln!(out, "{heading}"))?;
        let is_cut = !in_full && body.trim_end().lines().count() > TRANSCRIPT_LINES;
        let body = if is_cut {
            format!("[--full shows earlier lines]\n{}", text::last_lines(body, TRANSCRIPT_LINES).join("\n"))
        } else {
            body.into()
        };
        Ok(body.trim_end().lines().try_for_each(|line| writeln!(out, "    | {line}"))?)
    };
    for Logged { entry, prompt, transcript } in logged {
        let Some((line, evidence)) = super::journal::describe(&entry.event) else { continue };
        let time = text::local_time(entry.at);
        match is_one_ticket {
            true => block(Some(format!("{time}  {line}")), &evidence.join("\n"))?,
            false => block(Some(format!("{time}  {}  {line}", entry.ticket)), "")?,
        }
        prompt.iter().try_for_each(|prompt| block(Some("    Prompt:".into()), prompt))?;
        transcript
            .iter()
            .try_for_each(|transcript| block(in_full.then(|| "    Transcript:".into()), transcript))?;
    }
    Ok(out)
}
