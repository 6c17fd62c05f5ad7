//! Log files with one JSON action on each line.

use std::io::BufRead;

use serde_json::Value;

use crate::error::corrupt;
use crate::protocol::Action;
use crate::storage::FileInfo;
use crate::{Environment, Error, Result};

const FILE_ACTIONS: [&[u8]; 3] = [br#"{"add":{"#, br#"{"remove":{"#, br#"{"cdc":{"#];

#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    All,
    /// May leave out actions on files, which are nearly all of a large commit.
    TableState,
}

pub struct Actions {
    reader: Box<dyn BufRead>,
    path: String,
    lines: Lines,
    line: Vec<u8>,
    line_number: usize,
    is_empty: bool,
}

pub fn actions(environment: &Environment, file: &FileInfo, lines: Lines) -> Result<Actions> {
    environment.check_cancelled()?;
    let reader = Box::new(environment.storage.open_known(file)?.into_reader());
    Ok(Actions { reader, path: file.path.clone(), lines, line: Vec::new(), line_number: 0, is_empty: true })
}

pub fn commit_info(environment: &Environment, commit: &FileInfo) -> Result<Option<Value>> {
    actions(environment, commit, Lines::TableState)?
        .find_map(|action| action.map(|action| action.commit_info).transpose())
        .transpose()
}

impl Actions {
    fn read(&mut self) -> Result<Option<Action>> {
        loop {
            self.line.clear();
            self.line_number += 1;
            if self.reader.read_until(b'\n', &mut self.line)? == 0 {
                // A writer that died leaves an empty commit. Its rows are lost, so it is no no-op.
                let was_empty = std::mem::take(&mut self.is_empty);
                return if was_empty { Err(corrupt("The commit is empty.")) } else { Ok(None) };
            }
            let line = self.line.trim_ascii();
            if line.is_empty() {
                continue;
            }
            self.is_empty = false;
            // The last line is always parsed: it shows whether the file was cut short.
            let is_skipped = self.lines == Lines::TableState
                && FILE_ACTIONS.iter().any(|start| line.starts_with(start))
                && !self.reader.fill_buf()?.is_empty();
            if !is_skipped {
                let unreadable =
                    |error| corrupt(format!("Line {} is no valid action: {error}", self.line_number));
                return Action::parse(line).map(Some).map_err(unreadable);
            }
        }
    }
}

impl Iterator for Actions {
    type Item = Result<Action>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|error: Error| error.in_file(&self.path)).transpose()
    }
}
