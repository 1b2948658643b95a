//! Writes to the terminal without letting a file's text control it.

use std::io::{self, BufWriter, ErrorKind, Write};

/// `text` with control, bidirectional and other invisible characters written as `\u{..}`.
pub(crate) fn escape(text: &str) -> String {
    // `escape_debug` would also rewrite these, which are harmless, and common in paths.
    const HARMLESS: [char; 3] = ['\'', '"', '\\'];
    let mut escaped = String::with_capacity(text.len());
    for piece in text.split_inclusive(HARMLESS) {
        let body = piece.trim_end_matches(HARMLESS);
        escaped.extend(body.escape_debug());
        escaped.push_str(&piece[body.len()..]);
    }
    escaped
}

/// The start of `name`, escaped and short enough for one line.
pub(crate) fn label(name: &str) -> String {
    const LONGEST: usize = 80;
    match name.char_indices().nth(LONGEST) {
        Some((end, _)) => escape(&name[..end]) + "...",
        None => escape(name),
    }
}

/// Prints one escaped line to stderr. Unlike `eprintln!`, it survives a closed pipe.
pub(crate) fn complain(line: &str) {
    let _ = writeln!(io::stderr(), "{}", escape(line));
}

/// Buffered stdout. Once the reader has gone, as `head` does, output is dropped and the work goes
/// on, so a picture is still saved.
pub(crate) fn stdout() -> impl Write {
    BufWriter::new(UntilClosed(io::stdout().lock()))
}

struct UntilClosed<W>(W);

impl<W: Write> Write for UntilClosed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        or_if_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        or_if_closed(self.0.flush(), ())
    }
}

fn or_if_closed<T>(result: io::Result<T>, done: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(done),
        result => result,
    }
}
