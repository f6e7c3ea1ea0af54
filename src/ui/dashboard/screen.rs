//! What the dashboard shows: tickets above, and the chosen one's output below.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, TableState};

use crate::queue::{Control, QueueEvent};
use crate::runs::Budget;
use crate::text;
use crate::ticket::State;
use crate::ui::lines::{phase_in_words, words};
use crate::ui::narrator::one_safe_line;

/// For each ticket; the transcript has the rest.
const MOST_LINES: usize = 1000;

struct Entry {
    name: String,
    title: String,
    phase: String,
    /// In the merge train.
    place: Option<usize>,
    colour: Color,
    start: Instant,
    /// Set when it ends.
    took: Option<Duration>,
    dollars: Option<f64>,
    output: VecDeque<String>,
}

pub struct Screen {
    heading: String,
    spend: String,
    entries: Vec<Entry>,
    /// The ticket that the user chose. Until then, the oldest that is running is shown.
    chosen: Option<usize>,
    /// How far the output is scrolled up from its end.
    scrolled: usize,
    pub control: Control,
    /// The ticket that the user has asked to stop.
    pub to_stop: Option<String>,
    /// The tickets of the checkpoint, while it is asked.
    pub question: Option<Vec<String>>,
}

impl Screen {
    pub fn new(heading: String) -> Self {
        let heading = one_safe_line(&heading);
        Self {
            heading,
            spend: String::new(),
            entries: Vec::new(),
            chosen: None,
            scrolled: 0,
            control: Control::Run,
            to_stop: None,
            question: None,
        }
    }

    fn shown(&self) -> usize {
        let running = || self.entries.iter().position(|entry| entry.took.is_none());
        self.chosen.or_else(running).unwrap_or(self.entries.len().saturating_sub(1))
    }

    pub fn chosen_name(&self) -> Option<String> {
        Some(self.entries.get(self.shown())?.name.clone())
    }

    pub fn show_spend(&mut self, budget: &Budget) {
        let spend = budget.spend();
        let cost = match spend.unpriced_calls > 0 && spend.dollars == 0.0 {
            true => text::cost(None, Some(spend.tokens)).unwrap_or("no cost reported".into()),
            false => format!("{} of {}", text::dollars(spend.dollars), text::dollars(budget.most_dollars)),
        };
        self.spend = format!(
            "{}  {}/{} calls  {cost}",
            clock(Duration::from_secs_f64(spend.seconds)),
            spend.calls,
            budget.most_calls
        );
    }

    pub fn hear(&mut self, name: &str, event: &QueueEvent) {
        let index = self.entries.iter().position(|entry| entry.name == name).unwrap_or_else(|| {
            // The sweep comes first, and is over once a ticket starts.
            if let Some(sweep) =
                self.entries.first_mut().filter(|entry| entry.title.is_empty() && entry.took.is_none())
            {
                (sweep.took, sweep.phase) = (Some(sweep.start.elapsed()), "finished".into());
            }
            let (title, phase, output) = Default::default();
            self.entries.push(Entry {
                name: name.into(),
                title,
                phase,
                place: None,
                colour: Color::Reset,
                start: Instant::now(),
                took: None,
                dollars: None,
                output,
            });
            self.entries.len() - 1
        });
        let is_held_in_view = self.scrolled > 0 && index == self.shown();
        let entry = &mut self.entries[index];
        let mut end = |phase: &str, colour| {
            (entry.phase, entry.colour, entry.took) = (phase.into(), colour, Some(entry.start.elapsed()))
        };
        match event {
            QueueEvent::Landed { state: State::Done, .. } => end("done", Color::Green),
            QueueEvent::Landed { state, .. } => end(state.into(), Color::Yellow),
            QueueEvent::Held => end("held", Color::Yellow),
            QueueEvent::Proposed { .. } => end("proposed", Color::Green),
            QueueEvent::Parked { .. } => end("needs you", Color::Red),
            QueueEvent::Left { .. } => end("left", Color::DarkGray),
            QueueEvent::Started { title } => entry.title = one_safe_line(title),
            QueueEvent::Phase { phase } => entry.phase = phase_in_words(phase).into(),
            QueueEvent::Place { place } => entry.place = *place,
            QueueEvent::Spent { dollars } => entry.dollars = Some(*dollars),
            _ => {}
        }
        for line in words(event).iter().flat_map(|text| text.lines()) {
            entry.output.push_back(text::printable(line).replace('\t', "    "));
            self.scrolled += usize::from(is_held_in_view);
        }
        entry.output.drain(..entry.output.len().saturating_sub(MOST_LINES));
    }

    pub fn press(&mut self, key: KeyCode) {
        let (shown, count) = (self.shown(), self.entries.len().max(1));
        match key {
            KeyCode::Char('q') => self.control = Control::Quit,
            KeyCode::Char('s') => (self.chosen, self.to_stop) = (Some(shown), self.chosen_name()),
            KeyCode::Char('p') if self.control == Control::Run => self.control = Control::Pause,
            KeyCode::Char('p') if self.control == Control::Pause => self.control = Control::Run,
            KeyCode::Char('k') | KeyCode::Up => {
                (self.chosen, self.scrolled) = (Some(shown), self.scrolled.saturating_add(1))
            }
            KeyCode::Char('j') | KeyCode::Down => self.scrolled = self.scrolled.saturating_sub(1),
            KeyCode::Char('g') | KeyCode::Home => (self.chosen, self.scrolled) = (Some(shown), MOST_LINES),
            KeyCode::Char('G') | KeyCode::End => self.scrolled = 0,
            KeyCode::Right | KeyCode::Tab => (self.chosen, self.scrolled) = (Some((shown + 1) % count), 0),
            KeyCode::Left | KeyCode::BackTab => {
                (self.chosen, self.scrolled) = (Some((shown + count - 1) % count), 0)
            }
            _ => {}
        }
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        let rows =
            u16::try_from(self.entries.len()).unwrap_or(u16::MAX).clamp(1, (frame.area().height / 3).max(1));
        let parts =
            [Constraint::Length(1), Constraint::Length(rows + 1), Constraint::Fill(1), Constraint::Length(1)];
        let [top, table, output, keys] = Layout::vertical(parts).areas(frame.area());
        let [left, right] =
            Layout::horizontal([Constraint::Fill(1), Constraint::Length(self.spend.len() as u16)])
                .spacing(2)
                .areas(top);
        frame.render_widget(Line::from(self.heading.as_str()).bold(), left);
        frame.render_widget(self.spend.as_str(), right);
        self.draw_table(frame, table);
        self.draw_output(frame, output);
        let help = match (&self.question, self.control) {
            (Some(_), _) => Line::from("Land these? y lands them, n leaves them held").bold(),
            (None, Control::Quit) => Line::from("Stopping; nothing is lost").bold(),
            (None, Control::Pause) => {
                Line::from("Paused: running steps end, and no other begins. p goes on, q quits").bold()
            }
            (None, Control::Run) => {
                Line::from("←→ ticket   j k ↑↓ scroll   g G top, end   s stop ticket   p pause   q quit")
                    .dim()
            }
        };
        frame.render_widget(help, keys);
    }

    fn draw_table(&self, frame: &mut Frame, area: Rect) {
        let row = |entry: &Entry| {
            let (time, cost) = (
                entry.took.unwrap_or(entry.start.elapsed()),
                entry.dollars.map_or("-".into(), text::dollars),
            );
            let phase = match entry.place.filter(|_| entry.took.is_none()) {
                Some(place) => format!("line #{place}"),
                None => entry.phase.clone(),
            };
            Row::new([entry.name.clone(), phase, clock(time), cost, entry.title.clone()]).fg(entry.colour)
        };
        let name = self.entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0).clamp(6, 24) as u16;
        let widths = [name, 9, 7, 7].map(Constraint::Length).into_iter().chain([Constraint::Fill(1)]);
        let table = Table::new(self.entries.iter().map(row), widths)
            .header(Row::new(["Ticket", "Phase", "Time", "Cost", "Title"]).dim())
            .highlight_symbol("> ")
            .row_highlight_style(Style::new().bold());
        frame.render_stateful_widget(table, area, &mut TableState::new().with_selected(self.shown()));
    }

    fn draw_output(&mut self, frame: &mut Frame, area: Rect) {
        let (title, lines): (&str, Vec<String>) = match (&self.question, self.entries.get(self.shown())) {
            (Some(tickets), _) => ("Verified", tickets.iter().map(|line| one_safe_line(line)).collect()),
            (None, Some(entry)) => (&entry.name, entry.output.iter().cloned().collect()),
            (None, None) => ("", Vec::new()),
        };
        let hidden = lines.len().saturating_sub(usize::from(area.height.saturating_sub(1)));
        self.scrolled = self.scrolled.min(hidden);
        let visible: Vec<_> = lines.into_iter().skip(hidden - self.scrolled).map(Line::from).collect();
        frame.render_widget(
            Paragraph::new(visible).block(Block::new().borders(Borders::TOP).title(format!("─ {title} "))),
            area,
        );
    }
}

fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        _ => text::duration(time),
    }
}
