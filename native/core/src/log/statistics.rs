//! The statistics of many files, in columns.

use std::panic::resume_unwind;
use std::sync::{Arc, LazyLock};
use std::thread;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, Int64Array};

use super::records;
use crate::protocol::definition::Leaf;
use crate::protocol::statistics::{ColumnStatistics, ColumnTree, FileStatistics, StatisticsJson, has_bounds};
use crate::protocol::{DataType, Field, Scalar};
use crate::{Result, arrays};

const SECTIONS: [&str; 3] = ["minValues", "maxValues", "nullCount"];
/// Less JSON than this is not worth a thread.
const BYTES_PER_THREAD: usize = 256 << 10;
const MAX_THREADS: usize = 4;

/// Null is unknown throughout.
#[derive(Clone)]
pub struct Statistics {
    pub num_records: ArrayRef,
    pub tight_bounds: ArrayRef,
    pub leaves: Arc<[Leaf]>,
    /// Minimum, maximum and null count of each leaf.
    pub columns: Vec<[ArrayRef; 3]>,
}

impl Statistics {
    /// Parsing is most of the time that it takes to open a large table, so several threads share it.
    pub fn from_json(texts: &ArrayRef, leaves: &Arc<[Leaf]>) -> Result<Self> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, Into::into));
        let bytes = texts.as_binary_view().total_buffer_bytes_used();
        let threads = (bytes / BYTES_PER_THREAD).min(MAX_THREADS).min(*CORES).min(texts.len());
        if threads <= 1 {
            return Ok(Self::parse(texts, leaves));
        }
        let edge = |part: usize| texts.len() * part / threads;
        let part = |part: usize| Self::parse(&texts.slice(edge(part), edge(part + 1) - edge(part)), leaves);
        let parts: Vec<_> = thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|other| scope.spawn(move || part(other))).collect();
            let others =
                others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            [part(0)].into_iter().chain(others).collect()
        });
        let joined = |pick: &dyn Fn(&Self) -> &ArrayRef| {
            arrow_select::concat::concat(&Vec::from_iter(parts.iter().map(|part| &**pick(part))))
        };
        let column = |column: usize| {
            let [min, max, nulls] = [0, 1, 2].map(|section| joined(&|part| &part.columns[column][section]));
            Ok([min?, max?, nulls?])
        };
        Ok(Self {
            num_records: joined(&|part| &part.num_records)?,
            tight_bounds: joined(&|part| &part.tight_bounds)?,
            leaves: leaves.clone(),
            columns: (0..leaves.len()).map(column).collect::<Result<_>>()?,
        })
    }

    fn parse(texts: &ArrayRef, leaves: &Arc<[Leaf]>) -> Self {
        let parser = StatisticsJson::new(leaves);
        let unknown =
            FileStatistics { columns: vec![Default::default(); leaves.len()], ..Default::default() };
        let parse =
            |row| arrays::text_at(texts, row).map_or_else(|| unknown.clone(), |text| parser.parse(text));
        let mut files: Vec<_> = (0..texts.len()).map(parse).collect();
        let column = |(index, leaf): (usize, &Leaf)| {
            let (min, max): (Vec<_>, Vec<_>) = files
                .iter_mut()
                .map(|file| &mut file.columns[index])
                .map(|c| (c.min.take(), c.max.take()))
                .unzip();
            let nulls: Int64Array = files.iter().map(|file| file.columns[index].null_count).collect();
            let bound = |values: &[Option<Scalar>]| arrays::from_scalars(values, &bound_type(leaf));
            [bound(&min), bound(&max), Arc::new(nulls) as ArrayRef]
        };
        let columns = leaves.iter().enumerate().map(column).collect();
        Self {
            num_records: Arc::new(files.iter().map(|file| file.num_records).collect::<Int64Array>()),
            tight_bounds: Arc::new(files.iter().map(|file| file.tight_bounds).collect::<BooleanArray>()),
            leaves: leaves.clone(),
            columns,
        }
    }

    pub fn to_json(&self) -> ArrayRef {
        let format = StatisticsJson::new(&self.leaves);
        let texts: Vec<_> =
            (0..self.num_records.len()).map(|row| format.format(&self.of_file(row), usize::MAX)).collect();
        records::text_column(texts.iter().map(Option::as_deref))
    }

    fn of_file(&self, row: usize) -> FileStatistics<'_> {
        FileStatistics {
            num_records: arrays::long_at(&self.num_records, row),
            tight_bounds: arrays::long_at(&self.tight_bounds, row).map(|flag| flag != 0),
            columns: (0..self.columns.len()).map(|column| self.of_column(column, row)).collect(),
        }
    }

    pub fn of_column(&self, column: usize, row: usize) -> ColumnStatistics<'_> {
        let [min, max, nulls] = &self.columns[column];
        ColumnStatistics {
            min: arrays::scalar_at(min, row),
            max: arrays::scalar_at(max, row),
            null_count: arrays::long_at(nulls, row),
        }
    }

    pub fn position(&self, leaf: &Leaf) -> Option<usize> {
        self.leaves.iter().position(|known| known == leaf)
    }

    /// False once rows have been deleted without a rewrite: bounds and null counts then cover those too.
    pub fn is_tight(&self, row: usize) -> bool {
        arrays::long_at(&self.tight_bounds, row) != Some(0)
    }

    /// Keeps the numbers of rows only.
    pub fn without_columns(&self) -> Self {
        Self { leaves: Arc::new([]), columns: Vec::new(), ..self.clone() }
    }

    pub fn map(&self, change: impl Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<Self> {
        let column = |[min, max, nulls]: &[ArrayRef; 3]| Ok([change(min)?, change(max)?, change(nulls)?]);
        Ok(Self {
            num_records: change(&self.num_records)?,
            tight_bounds: change(&self.tight_bounds)?,
            leaves: self.leaves.clone(),
            columns: self.columns.iter().map(column).collect::<Result<_>>()?,
        })
    }

    pub fn arrays(&self) -> impl Iterator<Item = &ArrayRef> {
        self.columns.iter().flatten().chain([&self.num_records, &self.tight_bounds])
    }
}

fn bound_type(leaf: &Leaf) -> DataType {
    if has_bounds(&leaf.data_type) { leaf.data_type.clone() } else { DataType::Void }
}

/// The `stats_parsed` struct of a checkpoint, for some leaves.
pub struct TypedLayout {
    leaves: Arc<[Leaf]>,
    /// The sections that are not empty, as positions in `SECTIONS`.
    sections: Vec<(usize, ColumnTree)>,
}

impl TypedLayout {
    pub const NAME: &str = "stats_parsed";

    pub fn new(leaves: &Arc<[Leaf]>) -> Self {
        let tree = |section| ColumnTree::new(leaves, |leaf| section == 2 || has_bounds(&leaf.data_type));
        let sections = (0..SECTIONS.len()).map(|section| (section, tree(section)));
        let sections =
            sections.filter(|(_, tree)| !matches!(tree, ColumnTree::Group(inner) if inner.is_empty()));
        Self { leaves: leaves.clone(), sections: sections.collect() }
    }

    /// Whether a checkpoint has all of the layout, given whether it has a column below `add`.
    pub fn is_covered(&self, has_column: impl Fn(&[&str]) -> bool) -> bool {
        let has_leaf = |leaf: &Leaf| {
            let section = if has_bounds(&leaf.data_type) { SECTIONS[0] } else { SECTIONS[2] };
            let names = leaf.path.iter().map(|step| step.name.as_str());
            has_column(&[Self::NAME, section].into_iter().chain(names).collect::<Vec<_>>())
        };
        has_column(&[Self::NAME, "numRecords"]) && self.leaves.iter().all(has_leaf)
    }

    pub fn field(&self) -> Field {
        let mut fields = vec![Field::new("numRecords", DataType::Long)];
        let section =
            |(section, tree): &(usize, _)| Field::new(SECTIONS[*section], self.type_of(*section, tree));
        fields.extend(self.sections.iter().map(section));
        fields.push(Field::new("tightBounds", DataType::Boolean));
        Field::new(Self::NAME, DataType::Struct(fields))
    }

    fn type_of(&self, section: usize, tree: &ColumnTree) -> DataType {
        match tree {
            ColumnTree::Column(_) if section == 2 => DataType::Long,
            ColumnTree::Column(leaf) => self.leaves[*leaf].data_type.clone(),
            ColumnTree::Group(children) => DataType::Struct(
                children.iter().map(|(name, child)| Field::new(name, self.type_of(section, child))).collect(),
            ),
        }
    }

    pub fn read(&self, typed: &ArrayRef) -> Result<Statistics> {
        fn scatter(array: ArrayRef, tree: &ColumnTree, set: &mut dyn FnMut(usize, ArrayRef)) -> Result<()> {
            match tree {
                ColumnTree::Column(leaf) => set(*leaf, array),
                ColumnTree::Group(children) => {
                    for (position, (_, child)) in children.iter().enumerate() {
                        scatter(arrays::descend(&array, [position])?, child, set)?;
                    }
                }
            }
            Ok(())
        }
        let unknown = arrays::nulls(&DataType::Void, typed.len());
        let mut columns = vec![[unknown.clone(), unknown.clone(), unknown]; self.leaves.len()];
        for (position, (section, tree)) in self.sections.iter().enumerate() {
            let array = arrays::descend(typed, [position + 1])?;
            scatter(array, tree, &mut |leaf, array| columns[leaf][*section] = array)?;
        }
        Ok(Statistics {
            num_records: arrays::descend(typed, [0])?,
            tight_bounds: arrays::descend(typed, [typed.as_struct().num_columns() - 1])?,
            leaves: self.leaves.clone(),
            columns,
        })
    }

    fn gather(&self, statistics: &Statistics, section: usize, tree: &ColumnTree) -> Result<ArrayRef> {
        match tree {
            ColumnTree::Column(leaf) => {
                let position = statistics.position(&self.leaves[*leaf]).expect("the leaf was wanted");
                Ok(statistics.columns[position][section].clone())
            }
            ColumnTree::Group(children) => {
                let children = children.iter().map(|(_, child)| self.gather(statistics, section, child));
                let rows = statistics.num_records.len();
                Ok(Arc::new(arrays::structure(children.collect::<Result<_>>()?, None, rows)?))
            }
        }
    }

    /// `statistics` must have the leaves of this layout.
    pub fn write(&self, statistics: &Statistics) -> Result<ArrayRef> {
        let mut children = vec![statistics.num_records.clone()];
        for (section, tree) in &self.sections {
            children.push(self.gather(statistics, *section, tree)?);
        }
        children.push(statistics.tight_bounds.clone());
        Ok(Arc::new(arrays::structure(children, None, statistics.num_records.len())?))
    }
}
