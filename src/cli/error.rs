//! A command's error, with the exit status that it leads to.

use std::fmt::Display;

use color_eyre::Report;

use super::Code;

pub struct CommandError {
    pub code: Code,
    pub message: String,
}

impl CommandError {
    /// A [`Report`] is written with its causes, as one sentence.
    pub fn new(code: Code, error: impl Display) -> Self {
        let mut message = format!("{error:#}");
        let has_causes = message != error.to_string();
        if has_causes && !message.ends_with('.') {
            message.push('.');
        }
        Self { code, message }
    }

    /// A mistake in the command line, the settings or an input file.
    pub fn usage(error: impl Display) -> Self {
        Self::new(Code::Usage, error)
    }
}

impl From<Report> for CommandError {
    fn from(report: Report) -> Self {
        Self::new(Code::Error, report)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_one_sentence_with_its_causes() {
        let report = Report::msg("the disk is full").wrap_err("Could not write");
        assert_eq!(CommandError::from(report).message, "Could not write: the disk is full.");
    }
}
