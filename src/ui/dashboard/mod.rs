//! The live view of a queue: the terminal and its keys.

mod screen;

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::Title;
use crate::process::interrupt;
use crate::queue::{Console, Control, QueueEvent};
use crate::runs::Budget;
use crate::ticket::TicketId;
use screen::Screen;

const FRAME: Duration = Duration::from_millis(100);

pub struct Dashboard {
    terminal: DefaultTerminal,
    screen: Screen,
    title: Title,
    titled: Option<String>,
    asks: bool,
    last_frame: Option<Instant>,
}

impl Dashboard {
    pub fn open(project: String, command: String, asks: bool) -> Result<Self> {
        // Caught first, so that no signal ends the process with the terminal raw.
        interrupt::catch()?;
        let screen = Screen::new(format!("{project} · {command}"));
        Ok(Self {
            terminal: ratatui::try_init()?,
            screen,
            title: Title::of(project),
            titled: None,
            asks,
            last_frame: None,
        })
    }

    fn key(&self, patience: Duration) -> Result<Option<KeyCode>> {
        // With the terminal gone there is nothing to read, and the hang-up is ending the run.
        if interrupt::requested() || !event::poll(patience)? {
            return Ok(None);
        }
        Ok(match event::read()? {
            Event::Key(KeyEvent { code: KeyCode::Char('c'), modifiers: KeyModifiers::CONTROL, .. }) => {
                Some(KeyCode::Char('q'))
            }
            Event::Key(key) => Some(key.code),
            _ => Some(KeyCode::Null),
        })
    }

    fn draw(&mut self) -> Result<()> {
        self.terminal.draw(|frame| self.screen.draw(frame))?;
        self.last_frame = Some(Instant::now());
        let chosen = self.screen.chosen_name();
        if chosen != self.titled {
            chosen.iter().for_each(|name| self.title.set(name));
            self.titled = chosen;
        }
        Ok(())
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.terminal.show_cursor();
        let _ = ratatui::try_restore();
    }
}

impl Console for Dashboard {
    fn tell(&mut self, ticket: Option<&TicketId>, event: QueueEvent) -> Result<()> {
        self.screen.hear(ticket.map_or("sweep", TicketId::as_str), &event);
        Ok(())
    }

    fn poll(&mut self, budget: &Budget) -> Result<Control> {
        while let Some(key) = self.key(Duration::ZERO)? {
            self.screen.press(key);
            self.last_frame = None;
        }
        if self.last_frame.is_none_or(|last| last.elapsed() >= FRAME) {
            self.screen.show_spend(budget);
            self.draw()?;
        }
        Ok(self.screen.control)
    }

    fn take_stop(&mut self) -> Option<TicketId> {
        self.screen.to_stop.take().map(TicketId::new)
    }

    fn asks(&self) -> bool {
        self.asks
    }

    fn may_land(&mut self, tickets: &[String]) -> Result<bool> {
        self.screen.question = Some(tickets.to_vec());
        let answer = loop {
            self.draw()?;
            match self.key(FRAME)? {
                Some(KeyCode::Char('y' | 'Y') | KeyCode::Enter) => break true,
                Some(KeyCode::Char('n' | 'N') | KeyCode::Esc) => break false,
                Some(KeyCode::Char('q')) => interrupt::request(),
                Some(key) => self.screen.press(key),
                None => interrupt::check()?,
            }
        };
        self.screen.question = None;
        Ok(answer)
    }
}
