//! Finds the files of a version.
//!
//! The newest action on a file decides, so the log is read backwards. Memory then grows with the
//! commits since the checkpoint, and the checkpoint itself streams past.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use foldhash::HashSet;

use super::commit_file::{self, Lines};
use super::statistics::{Statistics, TypedLayout};
use super::table_state::is_json;
use super::{FileBatch, FileKey, Snapshot, Wanted, file_key};
use crate::parquet::{ParquetFile, ReadRequest};
use crate::protocol::definition::Leaf;
use crate::protocol::statistics::all_columns;
use crate::protocol::{DataType, Field};
use crate::storage::FileInfo;
use crate::{Environment, Result, arrays};

/// The cache keeps the statistics that earlier queries used, up to this many columns.
const CACHED_LEAVES: usize = 16;

/// The file actions of one log file.
pub(super) struct Contents {
    leaves: Arc<[Leaf]>,
    batches: Vec<FileBatch>,
    removed: Vec<FileKey>,
}

type Consumer<'a> = &'a mut dyn FnMut(FileBatch) -> Result<()>;

impl Snapshot {
    /// Visits batches of files, newest first, with the rows of each that belong to this version.
    pub fn replay(
        &self,
        environment: &Environment,
        wanted: &Wanted,
        visit: &mut dyn FnMut(&FileBatch, BooleanBuffer) -> Result<()>,
    ) -> Result<()> {
        let mut decided = HashSet::default();
        let is_unread = |file: &&FileInfo| wanted.text || environment.cache.contents(file).is_none();
        let unread: Vec<_> = self.commits.iter().rev().filter(is_unread).collect();
        let (mut fetched, mut unread) =
            (environment.storage.fetching(unread.iter().copied()), unread.iter().peekable());
        for commit in self.commits.iter().rev() {
            unread.next_if_eq(&&commit).and_then(|_| fetched.next()).transpose()?;
            let contents = self.visit_file(environment, commit, wanted, &mut |batch| {
                visit(batch, batch.keys.iter().map(|key| decided.insert(*key)).collect())
            })?;
            decided.extend(contents.removed.iter().copied());
        }
        for part in &self.state.checkpoint_files {
            self.visit_file(environment, part, wanted, &mut |batch| {
                visit(
                    batch,
                    BooleanBuffer::collect_bool(batch.rows(), |row| !decided.contains(&batch.keys[row])),
                )
            })?;
        }
        Ok(())
    }

    fn visit_file(
        &self,
        environment: &Environment,
        file: &FileInfo,
        wanted: &Wanted,
        visit: &mut dyn FnMut(&FileBatch) -> Result<()>,
    ) -> Result<Arc<Contents>> {
        let mut wanted = wanted.clone();
        if let Some(cached) = environment.cache.contents(file).filter(|_| !wanted.text) {
            if wanted.leaves.iter().all(|leaf| cached.leaves.contains(leaf)) {
                cached.batches.iter().try_for_each(visit)?;
                return Ok(cached);
            }
            let earlier =
                cached.leaves.iter().filter(|leaf| !wanted.leaves.iter().any(|new| overlap(new, leaf)));
            let room = CACHED_LEAVES.saturating_sub(wanted.leaves.len());
            wanted.leaves = wanted.leaves.iter().chain(earlier.take(room)).cloned().collect();
        }
        let (mut kept, mut bytes) = ((!wanted.text).then(Vec::new), size_of::<Contents>());
        let mut consume = |batch: FileBatch| {
            environment.check_cancelled()?;
            visit(&batch)?;
            bytes += batch.memory();
            kept.take_if(|_| !environment.cache.make_room(bytes));
            kept.iter_mut().for_each(|kept| kept.push(batch.clone()));
            Ok(())
        };
        let removed = if is_json(file) {
            self.read_json(environment, file, &wanted, &mut consume)?
        } else {
            self.read_parquet(environment, file, &wanted, &mut consume).map(|()| Vec::new())?
        };
        let (is_whole, bytes) = (kept.is_some(), bytes + size_of_val(&removed[..]));
        let contents =
            Arc::new(Contents { leaves: wanted.leaves, batches: kept.unwrap_or_default(), removed });
        if is_whole {
            environment.cache.set_contents(file, contents.clone(), bytes);
        }
        Ok(contents)
    }

    fn read_json(
        &self,
        environment: &Environment,
        file: &FileInfo,
        wanted: &Wanted,
        consume: Consumer,
    ) -> Result<Vec<FileKey>> {
        let (mut adds, mut removed) = (Vec::new(), Vec::new());
        let mut actions = commit_file::actions(environment, file, Lines::All)?.peekable();
        while let Some(action) = actions.next().transpose()? {
            adds.extend(action.add);
            removed.extend(
                action.remove.map(|old| file_key(self.root(), &old.path, old.deletion_vector.as_ref())),
            );
            if adds.len() == FileBatch::ROWS || (actions.peek().is_none() && !adds.is_empty()) {
                consume(FileBatch::from_adds(self.root(), &adds, wanted)?)?;
                adds.clear();
            }
        }
        Ok(removed)
    }

    fn read_parquet(
        &self,
        environment: &Environment,
        file: &FileInfo,
        wanted: &Wanted,
        consume: Consumer,
    ) -> Result<()> {
        let named = |error: crate::Error| error.in_file(&file.path);
        let parquet = ParquetFile::open_known(&*environment.storage, file).map_err(named)?;
        let has_column = |names: &[&str]| parquet.has_column(&[&["add"], names].concat());
        if !has_column(&["path"]) {
            return Ok(());
        }
        let layout = StatisticsSource::choose(self, wanted, has_column);
        let mut request = ReadRequest::new(layout.fields());
        // Typed statistics may date from another schema. What no longer fits is unknown.
        request.lenient = true;
        for batch in parquet.read(request, environment.host.clone()).map_err(named)? {
            let mut columns = batch.map_err(named)?.columns;
            if let Some(present) = columns[0].nulls().filter(|nulls| nulls.null_count() > 0) {
                let adds = BooleanArray::new(present.inner().clone(), None);
                let filter = |column| arrow_select::filter::filter(column, &adds);
                columns = columns.iter().map(|column| filter(column)).collect::<Result<_, _>>()?;
            }
            if !columns[0].is_empty() {
                consume(layout.batch(self.root(), &columns, wanted).map_err(named)?)?;
            }
        }
        Ok(())
    }
}

/// Whether two leaves claim the same place, as after a change of the schema.
fn overlap(a: &Leaf, b: &Leaf) -> bool {
    a.path.iter().zip(&b.path).all(|(a, b)| a.name == b.name)
}

/// A checkpoint has its statistics as JSON, typed, or both. Typed ones are far quicker to read.
struct StatisticsSource {
    reads_json: bool,
    typed: Option<TypedLayout>,
    /// Every column, where JSON is wanted and has to be made from typed statistics.
    for_json: Option<TypedLayout>,
}

impl StatisticsSource {
    fn choose(snapshot: &Snapshot, wanted: &Wanted, has_column: impl Fn(&[&str]) -> bool) -> Self {
        let (has_json, typed) = (has_column(&["stats"]), TypedLayout::new(&wanted.leaves));
        let typed = (!has_json || typed.is_covered(has_column)).then_some(typed);
        let every_leaf = || all_columns(&snapshot.definition).into_iter().map(|column| column.leaf).collect();
        Self {
            reads_json: has_json && (wanted.text || typed.is_none()),
            typed,
            for_json: (wanted.text && !has_json).then(|| TypedLayout::new(&every_leaf())),
        }
    }

    fn fields(&self) -> Vec<Field> {
        let mut fields = FileBatch::fields();
        fields.extend(self.reads_json.then(|| Field::new("stats", DataType::String)));
        fields.extend(self.typed.as_ref().map(TypedLayout::field));
        let again = self.for_json.as_ref().map(|layout| vec![layout.field()]);
        [fields].into_iter().chain(again).map(|fields| Field::new("add", DataType::Struct(fields))).collect()
    }

    fn batch(&self, root: &str, read: &[ArrayRef], wanted: &Wanted) -> Result<FileBatch> {
        let (columns, extra) = read[0].as_struct().columns().split_at(FileBatch::fields().len());
        let statistics = match &self.typed {
            Some(layout) => layout.read(&extra[extra.len() - 1])?.map(|array| Ok(arrays::compact(array)?))?,
            None => Statistics::from_json(&extra[0], &wanted.leaves)?,
        };
        let text = match &self.for_json {
            Some(layout) => Some(layout.read(read[1].as_struct().column(0))?.to_json()),
            None => wanted.text.then(|| extra[0].clone()),
        };
        let columns = columns.iter().map(arrays::compact).collect::<Result<_, _>>()?;
        FileBatch::new(root, columns, text, statistics)
    }
}
