//! Where each column of a scan comes from: the file, the log, or the position of the row.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};

use super::Unit;
use crate::parquet::{Batch, EarlyTest, VARIANT_PATHS};
use crate::protocol::partition::{self, PartitionParser};
use crate::protocol::{DataType, Definition, Field, Scalar, properties, schema};
use crate::storage::paths;
use crate::{Condition, Result, arrays};

pub const CHANGE_TYPE: &str = "_change_type";
pub const ROW_ID: &str = "_ferrolake_row_id";
pub const ROW_VERSION: &str = "_ferrolake_row_commit_version";

enum Source {
    /// A position among the fields that are read from the file.
    Stored(usize),
    /// One row, or as many as the longest batch so far.
    Constant(ArrayRef),
    Position,
    /// A row tracking value: the stored one if there is one, else `start + step * position`.
    Tracked {
        stored: Option<usize>,
        start: Option<i64>,
        step: i64,
    },
    Struct(Vec<Source>),
}

/// The columns of one unit.
pub struct Columns {
    sources: Vec<Source>,
    pub stored: Vec<Field>,
    pub needs_positions: bool,
}

/// A requested column, resolved once for all units.
#[derive(Clone)]
pub enum Column {
    Stored(Field),
    Partition(Field),
    /// A name that the table does not have.
    Virtual(Field),
}

impl Column {
    pub fn resolve(table: &Definition, field: &Field) -> Result<Self> {
        Ok(match schema::position(&table.schema, &field.name) {
            Some(position) if table.partitioning.contains(&position) => {
                Self::Partition(table.physical[position].clone())
            }
            Some(_) => {
                let mut stored = table.physical_field(field)?;
                let paths =
                    field.metadata.get(VARIANT_PATHS).filter(|_| field.data_type == DataType::Variant);
                stored.metadata.extend(paths.map(|paths| (VARIANT_PATHS.into(), paths.clone())));
                Self::Stored(stored)
            }
            None => Self::Virtual(field.clone()),
        })
    }
}

pub struct RowOrigin<'a> {
    pub table: &'a Definition,
    pub unit: &'a Unit,
    pub unit_id: i64,
    pub path: &'a str,
    pub parser: PartitionParser<'a>,
}

impl RowOrigin<'_> {
    /// One row.
    pub fn partition_column(&self, field: &Field) -> Result<ArrayRef> {
        let text = partition::lookup(&self.unit.file.partition_values, &field.name);
        self.parser.column([text].into_iter(), &field.data_type)
    }

    pub fn partition_value(&self, field: &Field) -> Result<Option<Scalar<'_>>> {
        self.parser.parse(partition::lookup(&self.unit.file.partition_values, &field.name), &field.data_type)
    }
}

impl Columns {
    pub fn new<'a>(columns: impl Iterator<Item = &'a Column>, origin: &RowOrigin) -> Result<Self> {
        let mut built = Self { sources: Vec::new(), stored: Vec::new(), needs_positions: false };
        for column in columns {
            let source = match column {
                Column::Stored(field) => Source::Stored(built.store(field.clone())),
                Column::Partition(field) => Source::Constant(origin.partition_column(field)?),
                Column::Virtual(field) => built.virtual_source(field, origin)?,
            };
            built.sources.push(source);
        }
        Ok(built)
    }

    /// The test in terms of the stored fields. `None` if it takes any other column, or leaves none to spare.
    pub fn in_file(&self, test: &EarlyTest) -> Option<EarlyTest> {
        let stored =
            |column: &usize| if let Source::Stored(at) = self.sources[*column] { Some(at) } else { None };
        let columns: Vec<_> = test.columns.iter().map(stored).collect::<Option<_>>()?;
        (1..self.stored.len()).contains(&columns.len()).then(|| EarlyTest { columns, ..test.clone() })
    }

    fn store(&mut self, field: Field) -> usize {
        self.stored.push(field);
        self.stored.len() - 1
    }

    fn virtual_source(&mut self, field: &Field, origin: &RowOrigin) -> Result<Source> {
        Ok(match (field.name.as_str(), &field.data_type, &origin.unit.change) {
            ("_ferrolake_unit", ..) => long(Some(origin.unit_id)),
            ("_ferrolake_position", ..) => self.position(),
            (ROW_ID, ..) => self.metadata_source("row_id", origin)?,
            (ROW_VERSION, ..) => self.metadata_source("row_commit_version", origin)?,
            ("_metadata", DataType::Struct(fields), _) => Source::Struct(
                fields
                    .iter()
                    .map(|field| self.metadata_source(&field.name, origin))
                    .collect::<Result<_>>()?,
            ),
            (CHANGE_TYPE, _, Some(change)) => match &change.kind {
                Some(kind) => text(kind),
                None => Source::Stored(self.store(Field::new(CHANGE_TYPE, DataType::String))),
            },
            ("_commit_version", _, Some(change)) => long(Some(change.version)),
            ("_commit_timestamp", _, Some(change)) => long(change.millis.checked_mul(1000)),
            (name, ..) => return Err(no_column(name)),
        })
    }

    fn metadata_source(&mut self, name: &str, origin: &RowOrigin) -> Result<Source> {
        let (file, bytes) = (&origin.unit.file, origin.unit.range());
        Ok(match name {
            "file_path" => text(&paths::encode(origin.path)),
            "file_name" => text(&paths::encode(paths::name(origin.path))),
            "file_size" => long(Some(file.size)),
            "file_block_start" => long(Some(bytes.start as i64)),
            "file_block_length" => long(Some((bytes.end - bytes.start) as i64)),
            "file_modification_time" => long(file.modification_time.checked_mul(1000)),
            "row_index" => self.position(),
            "base_row_id" => long(file.base_row_id),
            "default_row_commit_version" => long(file.default_row_commit_version),
            "row_id" => self.tracked(origin, properties::ROW_ID_COLUMN, file.base_row_id, 1),
            "row_commit_version" => {
                self.tracked(origin, properties::ROW_VERSION_COLUMN, file.default_row_commit_version, 0)
            }
            _ => return Err(no_column(name)),
        })
    }

    fn position(&mut self) -> Source {
        self.needs_positions = true;
        Source::Position
    }

    fn tracked(&mut self, origin: &RowOrigin, property: &str, start: Option<i64>, step: i64) -> Source {
        self.needs_positions = true;
        let name = origin.table.metadata.property(property);
        Source::Tracked { stored: name.map(|name| self.store(Field::new(name, DataType::Long))), start, step }
    }

    pub fn assemble(&mut self, batch: &Batch) -> Result<Vec<ArrayRef>> {
        self.sources.iter_mut().map(|source| source.column(batch)).collect()
    }
}

impl Source {
    fn column(&mut self, batch: &Batch) -> Result<ArrayRef> {
        let positions = || batch.positions.as_ref().expect("positions were requested");
        Ok(match self {
            Self::Stored(index) => batch.columns[*index].clone(),
            Self::Constant(repeated) => {
                if repeated.len() < batch.rows {
                    *repeated = arrays::repeat(repeated, batch.rows)?;
                }
                repeated.slice(0, batch.rows)
            }
            Self::Position => Arc::new(positions().clone()),
            Self::Tracked { stored, start, step } => {
                let stored = stored.map(|index| batch.columns[index].as_primitive::<Int64Type>());
                let value = |(row, position): (usize, &i64)| {
                    let kept = stored.and_then(|stored| arrays::long_at(stored, row));
                    kept.or_else(|| start.as_ref()?.checked_add(*step * position))
                };
                Arc::new(positions().values().iter().enumerate().map(value).collect::<Int64Array>())
            }
            Self::Struct(sources) => {
                let children =
                    sources.iter_mut().map(|source| source.column(batch)).collect::<Result<_>>()?;
                Arc::new(arrays::structure(children, None, batch.rows)?)
            }
        })
    }
}

fn constant(value: Option<Scalar>, data_type: &DataType) -> Source {
    Source::Constant(arrays::from_scalars(&[value], data_type))
}

fn long(value: Option<i64>) -> Source {
    constant(value.map(|value| Scalar::Number(value.into())), &DataType::Long)
}

fn text(value: &str) -> Source {
    constant(Some(Scalar::Bytes(value.as_bytes().into())), &DataType::String)
}

fn no_column(name: &str) -> crate::Error {
    Condition::ColumnNotFound.error(format!("The table has no column {name}."))
}
