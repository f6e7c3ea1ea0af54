//! The page's timeline: a row for each ticket, and the totals of each activity.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};
use strum::IntoEnumIterator;

use super::words;
use crate::commands::report::{Activity, Span};
use crate::text;

/// A longer time in which nothing ran is left out, so that a day between two runs does not squeeze both.
const LONGEST_IDLE: SignedDuration = SignedDuration::from_mins(5);

/// The stretches of time in which something ran, in order.
struct Axis(Vec<(Timestamp, Timestamp)>);

impl Axis {
    fn of(spans: &[Span]) -> Self {
        let mut times: Vec<_> = spans.iter().map(|span| (span.start, span.end)).collect();
        times.sort();
        let mut stretches: Vec<(Timestamp, Timestamp)> = Vec::new();
        for (start, end) in times {
            match stretches.last_mut() {
                Some(last) if start.duration_since(last.1) <= LONGEST_IDLE => last.1 = last.1.max(end),
                _ => stretches.push((start, end)),
            }
        }
        Self(stretches)
    }

    fn seconds_up_to(&self, time: Timestamp) -> f64 {
        self.0.iter().map(|(start, end)| time.clamp(*start, *end).duration_since(*start).as_secs_f64()).sum()
    }

    fn percent(&self, time: Timestamp) -> f64 {
        100.0 * self.seconds_up_to(time) / self.seconds_up_to(Timestamp::MAX).max(0.001)
    }
}

/// The time and the cost of some spans.
fn totals<'s>(spans: impl Iterator<Item = &'s Span> + Clone) -> (String, String) {
    let seconds = spans.clone().map(Span::seconds).sum::<f64>();
    let dollars = spans.clone().filter_map(|span| span.dollars).reduce(|a, b| a + b);
    let tokens = spans.filter_map(|span| span.tokens).sum();
    let costs: Vec<_> =
        [text::cost(dollars, None), text::cost(None, Some(tokens))].into_iter().flatten().collect();
    (text::duration(Duration::from_secs_f64(seconds)), costs.join(" and "))
}

fn class(activity: Activity) -> String {
    format!("{activity:?}").to_lowercase()
}

pub fn chart(spans: &[Span]) -> Markup {
    let axis = Axis::of(spans);
    let (Some((start, _)), Some((_, end))) = (axis.0.first(), axis.0.last()) else { return html! {} };
    let mut rows: Vec<Vec<&Span>> = Vec::new();
    for span in spans {
        match rows.iter_mut().rfind(|row| row[0].ticket == span.ticket) {
            Some(row) => row.push(span),
            None => rows.push(vec![span]),
        }
    }
    html! {
        h2 { "Where the time and money went" }
        table.totals {
            @for activity in Activity::iter().filter(|activity| spans.iter().any(|span| span.activity == *activity)) {
                @let (time, cost) = totals(spans.iter().filter(|span| span.activity == activity));
                tr { td { i class=(class(activity)) {} (activity) } td { (time) } td { (cost) } }
            }
        }
        div.timeline {
            span {}
            div.ends.faint { span { (words::minute(*start)) } span { (words::minute(*end)) } }
            span {}
            @for row in &rows {
                @let (time, cost) = totals(row.iter().copied());
                a href={ "#" (row[0].ticket) } { (row[0].ticket) }
                div.track { @for span in row { (bar(&axis, span)) } }
                span.faint { (if cost.is_empty() { time } else { cost }) }
            }
        }
        @if axis.0.len() > 1 { p.faint { "Times of more than five minutes in which nothing ran are left out." } }
    }
}

fn bar(axis: &Axis, span: &Span) -> Markup {
    let (left, right) = (axis.percent(span.start), axis.percent(span.end));
    let (time, cost) = totals([span].into_iter());
    let title = format!("{} at {}: {time} {cost}", span.activity, text::local_time(span.start));
    html! { i class=(class(span.activity)) style=(format!("left:{left:.2}%;width:{:.2}%", right - left)) title=(title) {} }
}
