//! Redacts bytes as they arrive, a line at a time or many, without waiting for the end.

use super::{builtin::private_key, finding::Finding, scan::Scanner, strings::Slot, values::Values};

/// How much of the text on either side of a cut the rules are shown, so that a name, or the `BEGIN` of a key,
/// still counts beyond it.
const OVERLAP: usize = 8 * 1024;
/// A line is cut, between secrets, when it has grown this long.
const LONGEST_LINE: usize = 16 * 1024 * 1024;

pub struct Stream<'a> {
    scanner: Scanner<'a>,
    learned: Values,
    /// The end of what has been returned, then all that has not.
    buffer: Vec<u8>,
    returned: usize,
}

impl<'a> Stream<'a> {
    pub(super) fn new(scanner: Scanner<'a>) -> Self {
        Self { scanner, learned: Values::default(), buffer: Vec::new(), returned: 0 }
    }

    /// Takes more input and returns what is now safe to write. If more is known to be waiting, a little is
    /// held back to be judged together with it.
    pub fn push(&mut self, bytes: &[u8], more_is_waiting: bool) -> Vec<u8> {
        self.buffer.extend_from_slice(bytes);
        let (seen, ahead) = match memchr::memrchr(b'\n', bytes) {
            Some(newline) => {
                (self.buffer.len() - bytes.len() + newline + 1, usize::from(more_is_waiting) * OVERLAP)
            }
            None if self.buffer.len() > LONGEST_LINE => (self.buffer.len(), OVERLAP),
            None => return Vec::new(),
        };
        let (text, found) = self.find(seen);
        let mut cut = seen.saturating_sub(ahead);
        // A private key may go on in the next line.
        let is_open = |last: &&Finding| {
            last.mask.kind == private_key::KIND && text[last.span.end..].matches('\n').count() < 2
        };
        cut = found.last().filter(is_open).map_or(cut, |last| cut.min(last.span.start));
        if let Some(across) = found.iter().find(|finding| finding.span.contains(&cut)) {
            cut = if across.span.len() > 16 * OVERLAP { across.span.end } else { across.span.start };
        }
        self.take(cut.max(self.returned), found)
    }

    /// Returns the rest.
    pub fn finish(mut self) -> Vec<u8> {
        let (_, found) = self.find(self.buffer.len());
        self.take(self.buffer.len(), found)
    }

    fn find(&mut self, end: usize) -> (String, Vec<Finding>) {
        // One byte stands in for each that is not UTF-8, so that places in the text are places in the buffer.
        let mut text = String::with_capacity(end);
        for chunk in self.buffer[..end].utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        let found = self.scanner.find(Slot::TEXT, &text);
        self.learned.learn(&text, &found);
        let found = self.scanner.with_learned(&self.learned).complete(Slot::TEXT, &text, found);
        (text, found)
    }

    fn take(&mut self, cut: usize, found: Vec<Finding>) -> Vec<u8> {
        let (mut masked, mut at) = (Vec::with_capacity(cut - self.returned), self.returned);
        for Finding { span, mask, .. } in found {
            if span.end > at && span.end <= cut {
                masked.extend_from_slice(&self.buffer[at..span.start.max(at)]);
                masked.extend_from_slice(super::finding::marker(&mask).as_bytes());
                at = span.end;
            }
        }
        masked.extend_from_slice(&self.buffer[at..cut]);
        // The context starts with a whole line, if there is one in reach.
        let reach = cut.saturating_sub(OVERLAP);
        let line = memchr::memchr(b'\n', &self.buffer[reach..cut]).filter(|_| reach > 0);
        let context = line.map_or(reach, |newline| reach + newline + 1);
        self.buffer.drain(..context);
        self.returned = cut - context;
        masked
    }
}
