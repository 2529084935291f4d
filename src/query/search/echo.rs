//! Our own answers get archived with the conversation that asked for them. They hold nothing that is not
//! elsewhere, and every later search for the same words would find them, so searches pass over them.

use memchr::memmem;

use super::passages::Passage;

/// Begins every MCP reply, which tells it from that of another server's `list_sessions`.
pub const REPLY_MARK: &str = "[opencode-autosave] ";
const PROGRAM: &[u8] = b"opencode-autosave";
const READING_COMMANDS: [&[u8]; 3] = [b"search", b"list", b"show"];
const READING_TOOLS: [&[u8]; 3] = [b"search_sessions", b"list_sessions", b"show_session"];

/// `tool` is empty for a command that the user ran.
pub fn is_our_call(tool: &[u8], inputs: &[Passage], outputs: &[Passage]) -> bool {
    match tool {
        b"" | b"bash" | b"shell" => inputs.iter().any(|input| runs_only_us(input.text)),
        // OpenCode 2 has the model write code that calls MCP tools, and that may reshape their replies.
        b"execute" => inputs.iter().any(|code| READING_TOOLS.iter().any(|name| calls(code.text, name))),
        // OpenCode 1 puts the server's name, which the user chooses, before the tool's.
        _ => {
            READING_TOOLS.iter().any(|name| tool.ends_with(name))
                && outputs.first().is_none_or(|output| output.text.starts_with(REPLY_MARK.as_bytes()))
        }
    }
}

fn calls(code: &[u8], function: &[u8]) -> bool {
    memmem::find_iter(code, function).any(|at| {
        let after = &code[at + function.len()..];
        matches!(after, [b'(', ..] | [b'"' | b'\'', b']', b'(', ..])
    })
}

/// Whether all of a command line's output comes from our reading commands, through whatever filters.
fn runs_only_us(line: &[u8]) -> bool {
    if memmem::find(line, b"||").is_some() {
        return false;
    }
    let mut is_ours = false;
    for command in line.split(|byte| matches!(byte, b';' | b'&' | b'\n')) {
        let mut words = command.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        match words.next() {
            // The digits are what is left of `2>&1`.
            None | Some(b"cd" | b"1" | b"2") => {}
            Some(program) if program.strip_suffix(b".exe").unwrap_or(program).ends_with(PROGRAM) => {
                is_ours = words.next().is_some_and(|word| READING_COMMANDS.contains(&word));
                if !is_ours {
                    return false;
                }
            }
            Some(_) => return false,
        }
    }
    is_ours
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_is_ours_only_if_nothing_else_in_it_prints() {
        for ours in ["opencode-autosave list", "cd shop && ~/bin/opencode-autosave search a 2>&1 | head"] {
            assert!(runs_only_us(ours.as_bytes()), "{ours}");
        }
        for other in [
            "",
            "cd",
            "opencode-autosave status",
            "opencode-autosave list; make",
            "opencode-autosave list || cat notes",
            "rg opencode-autosave list",
        ] {
            assert!(!runs_only_us(other.as_bytes()), "{other}");
        }
    }
}
