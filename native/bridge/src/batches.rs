//! Batches on their way to and from the JVM. Each side frees only what it allocated.

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, from_ffi_and_data_type};
use arrow_array::{Array, ArrayRef, BinaryViewArray, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use ferrolake_core::commands::CurveReader;
use ferrolake_core::error::internal;
use ferrolake_core::protocol::{DataType, Field};
use ferrolake_core::scan::{TaskReader, Worker};
use ferrolake_core::write::{DataWriter, Rewriter, TaskOutput};
use ferrolake_core::{Result, arrays};

enum Origin {
    Task(Box<TaskReader>),
    Work(Box<Worker>),
    Curve(Box<CurveReader>),
    Once(Option<(usize, Vec<ArrayRef>)>),
}

/// Lends batches to the JVM, each until the next is asked for or the sender is closed.
pub struct Sender {
    origin: Origin,
    lent: Option<Box<FFI_ArrowArray>>,
}

impl Sender {
    pub fn of_task(reader: TaskReader) -> Self {
        Self { origin: Origin::Task(Box::new(reader)), lent: None }
    }

    pub fn of_work(worker: Worker) -> Self {
        Self { origin: Origin::Work(Box::new(worker)), lent: None }
    }

    pub fn along_curve(reader: CurveReader) -> Self {
        Self { origin: Origin::Curve(Box::new(reader)), lent: None }
    }

    pub fn of_batch(rows: usize, columns: Vec<ArrayRef>) -> Self {
        Self { origin: Origin::Once(Some((rows, columns))), lent: None }
    }

    pub fn reader(&self) -> Result<&TaskReader> {
        match &self.origin {
            Origin::Task(reader) => Ok(reader),
            Origin::Work(worker) => Ok(worker.reader()),
            _ => Err(internal("The batch comes from no scan.")),
        }
    }

    pub fn is_handed_back(&self) -> bool {
        matches!(&self.origin, Origin::Work(worker) if worker.is_handed_back())
    }

    /// Zero after the last batch, which stays lent: Spark may still look at its last row.
    pub fn next_address(&mut self) -> Result<i64> {
        let batch = match &mut self.origin {
            Origin::Task(reader) => reader.next_batch()?.map(|batch| (batch.rows, batch.columns)),
            Origin::Work(worker) => worker.next_batch()?.map(|batch| (batch.rows, batch.columns)),
            Origin::Curve(reader) => reader.next_batch()?.map(|columns| (columns[0].len(), columns)),
            Origin::Once(batch) => batch.take(),
        };
        let Some((rows, columns)) = batch else { return Ok(0) };
        let exported = FFI_ArrowArray::new(&arrays::structure(columns, None, rows)?.into_data());
        Ok(std::ptr::from_ref::<FFI_ArrowArray>(self.lent.insert(Box::new(exported))) as i64)
    }
}

pub enum Destination {
    Rows(Box<DataWriter>),
    Changes(Box<Rewriter>),
}

/// Copies each batch, so that the JVM can fill its buffers again.
pub struct Receiver {
    batch_type: arrow_schema::DataType,
    destination: Destination,
}

impl Receiver {
    pub fn new(types: impl IntoIterator<Item = DataType>, destination: Destination) -> Self {
        let fields: Vec<_> = types.into_iter().map(|data_type| Field::new("", data_type)).collect();
        Self { batch_type: arrays::row_type(&fields), destination }
    }

    /// Returns whether the rest of the rows should come sorted by their partition.
    ///
    /// # Safety
    /// `address` must hold an `ArrowArray` of `batch_type` without a release callback.
    pub unsafe fn receive(&mut self, address: i64) -> Result<bool> {
        // SAFETY: as promised. Without a callback, dropping this copy of the struct frees nothing.
        let borrowed = unsafe {
            from_ffi_and_data_type(std::ptr::read(address as *const FFI_ArrowArray), self.batch_type.clone())
        }?;
        let batch = make_array(copy(&borrowed)?);
        match &mut self.destination {
            Destination::Rows(writer) => {
                writer.write(batch.as_struct().columns()).map(|()| writer.is_crowded())
            }
            Destination::Changes(rewriter) => rewriter.apply(batch.as_struct().columns()).map(|()| false),
        }
    }

    pub fn finish(&mut self) -> Result<TaskOutput> {
        match &mut self.destination {
            Destination::Rows(writer) => writer.finish(),
            Destination::Changes(rewriter) => rewriter.finish(),
        }
    }
}

fn copy(data: &ArrayData) -> Result<ArrayData> {
    // Strings that come straight from a scan point into whole pages, which serve many batches.
    let strings = (*data.data_type() == arrow_schema::DataType::BinaryView)
        .then(|| BinaryViewArray::from(data.clone()));
    let is_sparse = |strings: &BinaryViewArray| {
        strings.data_buffers().iter().map(Buffer::len).sum::<usize>() > 2 * strings.total_buffer_bytes_used()
    };
    let compacted = strings.filter(is_sparse).map(|strings| strings.gc().into_data());
    let data = compacted.as_ref().unwrap_or(data);
    let bytes = |buffer: &Buffer| Buffer::from_slice_ref(buffer.as_slice());
    let nulls = data
        .nulls()
        .map(|nulls| NullBuffer::new(BooleanBuffer::new(bytes(nulls.buffer()), nulls.offset(), nulls.len())));
    let builder =
        data.clone().into_builder().nulls(nulls).buffers(data.buffers().iter().map(bytes).collect());
    let builder = builder.child_data(data.child_data().iter().map(copy).collect::<Result<_>>()?);
    // SAFETY: a byte for byte copy is as valid as its original.
    Ok(unsafe { builder.build_unchecked() })
}
