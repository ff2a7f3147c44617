//! The terminal: output that survives a closed pipe, questions, and text made harmless.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::Mutex;

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use indicatif::WeakProgressBar;
use rustix::fs::{FileType, fstat};

use super::paths;
use crate::error::{Error, ErrorKind, Result};

/// The progress bar that a complaint must not be written over.
static BAR: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// Where a stream leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Terminal,
    /// Another program, which may print to the terminal at any time.
    Pipe,
    File,
}

impl Destination {
    fn of(stream: impl AsFd + IsTerminal) -> Self {
        match fstat(&stream).map(|it| FileType::from_raw_mode(it.st_mode)) {
            _ if stream.is_terminal() => Self::Terminal,
            Ok(FileType::Fifo | FileType::Socket) => Self::Pipe,
            _ => Self::File,
        }
    }
}

/// A stream of results. A failed write is remembered, so that it cannot interrupt an apply.
pub(super) struct Output {
    stream: Box<dyn Write>,
    error: Option<io::Error>,
    pub(super) destination: Destination,
}

impl Output {
    pub(super) fn stdout() -> Self {
        let destination = Destination::of(io::stdout());
        // The buffer comes after the colour is taken out, since that cuts the text into pieces.
        let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let stream = Box::new(AutoStream::new(buffered, AutoStream::choice(&io::stdout())));
        Self { stream, error: None, destination }
    }

    pub(super) fn stderr() -> Self {
        let destination = Destination::of(io::stderr());
        Self { stream: Box::new(anstream::stderr()), error: None, destination }
    }

    pub(super) fn write(&mut self, text: &str) {
        if self.error.is_none() {
            self.error = self.stream.write_all(text.as_bytes()).err();
        }
    }

    /// Makes the results count as not printed.
    pub(super) fn fail(&mut self, error: io::Error) {
        self.error.get_or_insert(error);
    }

    pub(super) fn flush(&mut self) {
        self.error = self.error.take().or_else(|| self.stream.flush().err());
    }

    /// A reader that has had enough, such as `head`, is no error.
    pub(super) fn finish(mut self) -> Result<()> {
        self.flush();
        match self.error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(ErrorKind::Io, "cannot print the results").caused_by(error))
            }
            _ => Ok(()),
        }
    }
}

/// Prints a command's whole result.
pub(super) fn print(text: &str) -> Result<()> {
    let mut output = Output::stdout();
    output.write(text);
    output.finish()
}

pub(super) fn complain(label: &str, message: &str) {
    let colour = if label == "error" { AnsiColor::Red } else { AnsiColor::Yellow };
    let message = paths::message(message);
    print_above_bar(&format!("{}: {}\n", paint(colour, label), harmless(&message)));
}

/// Prints a line that is no result, at once.
pub(super) fn tell(message: &str) {
    print_above_bar(&(harmless(&paths::message(message)) + "\n"));
}

fn print_above_bar(line: &str) {
    let write = || Output::stderr().write(line);
    match BAR.lock().ok().and_then(|bar| bar.as_ref()?.upgrade()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// For as long as the bar lives, complaints are printed above it.
pub(super) fn complain_above(bar: WeakProgressBar) {
    if let Ok(mut current) = BAR.lock() {
        *current = Some(bar);
    }
}

/// Asks, and goes on only after "yes".
pub(super) fn confirm(question: &str) -> Result<()> {
    Output::stderr().write(&format!("{question} Only \"yes\" goes on: "));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).ok();
    if !io::stdin().is_terminal() {
        Output::stderr().write("\n");
    }
    if answer.trim().eq_ignore_ascii_case("yes") {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Refused, "not approved, so nothing was written")
        .hint("answer yes, or pass --auto-approve"))
}

pub(super) fn paint(colour: AnsiColor, text: &str) -> String {
    let style = Style::new().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}

/// Whether a terminal would obey the character, or reorder text by it, rather than show it.
pub(super) fn is_command(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Whether it is all printable ASCII, which is quick to see.
pub(super) fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
}

/// Text from a state or a file name, with such characters spelt out.
pub(super) fn harmless(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_command(letter) {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// At most `limit` characters, of which the last is "…" if some are left out.
pub(super) fn clip(text: &str, limit: usize) -> String {
    let mut starts = text.char_indices().map(|(start, _)| start).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}

/// "1 state", "2 states".
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more". There are `left_out` more than `names` has.
pub(super) fn some_of(names: &[impl AsRef<str>], left_out: usize, most: usize) -> String {
    let shown: Vec<&str> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() + left_out {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The word that JSON uses for a status or a kind, so that text and JSON agree.
pub(super) fn word(value: impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|it| it.as_str().map(str::to_owned))
        .unwrap_or_default()
}
