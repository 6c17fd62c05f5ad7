//! The Parquet files of one checkpoint, and which of them an action goes to.

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use serde_json::{Value, json};

use crate::log::{FileBatch, records};
use crate::parquet::{ParquetWriter, WriteSettings};
use crate::protocol::actions::DeletionVector;
use crate::protocol::{Field, Remove};
use crate::storage::{CreateMode, FileInfo};
use crate::{Environment, Result, arrays};

const SPARK_HASH_SEED: u32 = 42;

pub struct Parts {
    fields: Vec<Field>,
    writers: Vec<ParquetWriter>,
    tombstones: Vec<(usize, Value)>,
}

impl Parts {
    pub fn create(
        environment: &Environment,
        paths: impl Iterator<Item = String>,
        fields: Vec<Field>,
        settings: WriteSettings,
    ) -> Result<Self> {
        let writer = |path: String| {
            ParquetWriter::create(
                &*environment.storage,
                &path,
                CreateMode::IfAbsent,
                fields.clone(),
                &[],
                settings.clone(),
            )
        };
        Ok(Self { writers: paths.map(writer).collect::<Result<_>>()?, fields, tombstones: Vec::new() })
    }

    /// The protocol fixes this, so that parts from two writers of one checkpoint fit together.
    fn part_of(&self, path: Option<&str>, vector: Option<DeletionVector>) -> usize {
        let texts = path.map(str::to_owned).into_iter().chain(vector.map(|vector| vector.id()));
        let hash = texts.fold(SPARK_HASH_SEED, |seed, text| spark_hash(text.as_bytes(), seed));
        (hash as i32).rem_euclid(self.writers.len() as i32) as usize
    }

    /// Writes rows that all hold the same kind of action.
    fn write(&mut self, part: usize, action: &str, column: ArrayRef) -> Result<()> {
        let fill = |field: &Field| {
            if field.name == action { column.clone() } else { arrays::nulls(&field.data_type, column.len()) }
        };
        self.writers[part].write(&self.fields.iter().map(fill).collect::<Vec<_>>())
    }

    pub fn write_state(&mut self, field: &Field, values: &[Value]) -> Result<()> {
        let column = records::to_column(&values.iter().collect::<Vec<_>>(), &field.data_type)?;
        self.write(self.part_of(None, None), &field.name, column)
    }

    pub fn write_adds(
        &mut self,
        batch: &FileBatch,
        live: &BooleanBuffer,
        column: impl Fn(&FileBatch) -> Result<ArrayRef>,
    ) -> Result<()> {
        if self.writers.len() == 1 {
            return self.write(0, "add", column(&batch.filter(live)?)?);
        }
        let part = |row| Ok(self.part_of(Some(batch.path(row)), batch.vector(row)?));
        let parts = (0..batch.rows()).map(part).collect::<Result<Vec<_>>>()?;
        (0..self.writers.len()).try_for_each(|part| {
            let rows = BooleanBuffer::collect_bool(batch.rows(), |row| live.value(row) && parts[row] == part);
            self.write(part, "add", column(&batch.filter(&rows)?)?)
        })
    }

    pub fn write_tombstone(&mut self, remove: Remove) -> Result<()> {
        let part = self.part_of(Some(&remove.path), remove.deletion_vector.clone());
        self.tombstones.push((part, json!(Remove { data_change: false, ..remove })));
        if self.tombstones.len() == FileBatch::ROWS { self.flush_tombstones() } else { Ok(()) }
    }

    fn flush_tombstones(&mut self) -> Result<()> {
        let (field, tombstones) = (records::remove(), std::mem::take(&mut self.tombstones));
        (0..self.writers.len()).try_for_each(|part| {
            let values: Vec<_> =
                tombstones.iter().filter(|(of, _)| *of == part).map(|(_, value)| value).collect();
            self.write(part, &field.name, records::to_column(&values, &field.data_type)?)
        })
    }

    pub fn end_row_groups(&mut self) -> Result<()> {
        self.writers.iter_mut().try_for_each(ParquetWriter::flush_row_group)
    }

    /// The files and the number of their rows, or `None` if another writer made one of them.
    pub fn finish(mut self) -> Result<Option<(Vec<FileInfo>, u64)>> {
        self.flush_tombstones()?;
        let written = self.writers.into_iter().map(ParquetWriter::finish).collect::<Result<Vec<_>>>()?;
        let rows = written.iter().map(|file| file.rows).sum();
        Ok(written.into_iter().map(|file| file.info).collect::<Option<_>>().map(|files| (files, rows)))
    }
}

/// Murmur3, but with each trailing byte mixed in as a signed word of its own.
fn spark_hash(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let words =
        words.iter().map(|word| u32::from_le_bytes(*word)).chain(tail.iter().map(|byte| *byte as i8 as u32));
    let mixed = words.fold(seed, |hash, word| {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let steps = [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)];
    steps.iter().fold(mixed ^ bytes.len() as u32, |hash, (shift, factor)| {
        (hash ^ hash >> shift).wrapping_mul(*factor)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_sparks() {
        // SELECT hash('Spark')
        assert_eq!(spark_hash(b"Spark", SPARK_HASH_SEED) as i32, 228_093_765);
    }
}
