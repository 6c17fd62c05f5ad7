//! Builds arrays from the levels and values of their leaves.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use super::column::Entries;
use super::convert::Calendar;
use super::plan::{Plan, Shape};
use super::values::{Values, with_vector};
use super::variant;
use crate::error::corrupt;
use crate::{Host, Result, arrays};

/// The levels of the nearest enclosing list. An entry that has an element of that list, and does
/// not continue a list inside it, starts a slot in each of the arrays between.
#[derive(Clone, Copy, Default)]
struct Scope {
    definition: u8,
    repetition: u8,
}

pub struct Assembler<'a> {
    pub plan: &'a Plan,
    pub leaves: Vec<Entries>,
    pub calendar: &'a Calendar,
    pub host: &'a dyn Host,
}

impl Assembler<'_> {
    pub fn build(mut self, rows: usize) -> Result<ArrayRef> {
        self.array(&self.plan.shape, Scope::default(), rows)
    }

    fn array(&mut self, shape: &Shape, scope: Scope, slots: usize) -> Result<ArrayRef> {
        match shape {
            Shape::Missing(data_type) => Ok(arrays::nulls(data_type, slots)),
            Shape::Leaf { leaf, conversion } => {
                let nulls = self.nulls(*leaf, scope, self.plan.leaves[*leaf].1.max_definition, slots)?;
                let mut values = std::mem::replace(&mut self.leaves[*leaf].values, Values::Bit(Vec::new()));
                if values.len() != slots - nulls.as_ref().map_or(0, NullBuffer::null_count) {
                    return Err(disagreement());
                }
                if let Some(nulls) = &nulls {
                    with_vector!(&mut values, vector => *vector = spread(vector, nulls));
                }
                conversion.apply(values, nulls, self.calendar, self.host)
            }
            Shape::Struct { leaf, definition, children } => {
                let nulls = self.nulls(*leaf, scope, *definition, slots)?;
                let children = children.iter().map(|child| self.array(child, scope, slots));
                Ok(Arc::new(arrays::structure(children.collect::<Result<_>>()?, nulls, slots)?))
            }
            Shape::List { leaf, definition, repetition, element } => {
                let inner = Scope { definition: *definition, repetition: *repetition };
                let nulls = self.nulls(*leaf, scope, definition - 1, slots)?;
                let (mut offsets, mut elements) = (Vec::with_capacity(slots + 1), 0);
                for (definition, repetition) in self.levels(*leaf) {
                    if scope.starts_slot(definition, repetition) {
                        offsets.push(elements);
                    }
                    elements += i32::from(inner.starts_slot(definition, repetition));
                }
                if offsets.len() != slots {
                    return Err(disagreement());
                }
                offsets.push(elements);
                let elements = self.array(element, inner, elements as usize)?;
                Ok(arrays::list(OffsetBuffer::new(offsets.into()), elements, nulls)?)
            }
            Shape::ShreddedVariant(stored, data_type) => {
                variant::rebuild(&self.array(stored, scope, slots)?, data_type)
            }
        }
    }

    /// The definition and repetition level of each entry.
    fn levels(&self, leaf: usize) -> impl Iterator<Item = (u8, u8)> {
        let (entries, full) = (&self.leaves[leaf], self.plan.leaves[leaf].1.max_definition);
        (0..entries.count).map(move |at| {
            (*entries.definitions.get(at).unwrap_or(&full), *entries.repetitions.get(at).unwrap_or(&0))
        })
    }

    fn nulls(&self, leaf: usize, scope: Scope, present: u8, slots: usize) -> Result<Option<NullBuffer>> {
        let Entries { definitions, repetitions, .. } = &self.leaves[leaf];
        if definitions.is_empty() || present <= scope.definition {
            return Ok(None);
        }
        let valid = if repetitions.is_empty() {
            BooleanBuffer::collect_bool(definitions.len(), |at| definitions[at] >= present)
        } else {
            let slots = self.levels(leaf).filter(|levels| scope.starts_slot(levels.0, levels.1));
            slots.map(|(definition, _)| definition >= present).collect()
        };
        if valid.len() != slots {
            return Err(disagreement());
        }
        Ok(Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0))
    }
}

impl Scope {
    fn starts_slot(self, definition: u8, repetition: u8) -> bool {
        definition >= self.definition && repetition <= self.repetition
    }
}

fn disagreement() -> crate::Error {
    corrupt("the parts of a column disagree on its number of values")
}

fn spread<T: Copy + Default>(values: &[T], nulls: &NullBuffer) -> Vec<T> {
    let mut slots = vec![T::default(); nulls.len()];
    nulls.valid_indices().zip(values).for_each(|(slot, value)| slots[slot] = *value);
    slots
}
