//! A file's own schema, as a tree.

use crate::Result;
use crate::error::corrupt;
use crate::parquet::metadata::{LogicalType, SchemaElement, converted, repetition};
use crate::protocol::DataType;

/// Levels are bytes, and each step down adds at most one.
const MAX_DEPTH: usize = 250;

#[derive(Debug)]
pub struct FileNode {
    pub element: SchemaElement,
    pub children: Vec<FileNode>,
    /// The definition level at which this node has a value.
    pub definition: u8,
    /// How many nodes repeat, from the root down to this one.
    pub repetition: u8,
    /// The position of the first column at or below this node.
    pub column: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Annotation {
    None,
    Text,
    Signed { bits: i8 },
    Unsigned,
    Decimal { precision: i32, scale: i32 },
    Date,
    Timestamp { per_second: i64, is_utc: bool },
    AlwaysNull,
    List,
    Map,
}

impl FileNode {
    /// The root, and the number of columns.
    pub fn tree(elements: Vec<SchemaElement>) -> Result<(Self, usize)> {
        let mut columns = 0;
        Ok((Self::take(&mut elements.into_iter(), (0, 0), 0, &mut columns)?, columns))
    }

    fn take(
        elements: &mut dyn Iterator<Item = SchemaElement>,
        above: (u8, u8),
        depth: usize,
        columns: &mut usize,
    ) -> Result<Self> {
        let element = elements.next().ok_or_else(|| corrupt("the file's schema is cut"))?;
        if depth > MAX_DEPTH {
            return Err(corrupt(format!("the file's schema nests more than {MAX_DEPTH} deep")));
        }
        let kind = element.repetition.filter(|_| depth > 0).unwrap_or(repetition::REQUIRED);
        let definition = above.0 + u8::from(kind != repetition::REQUIRED);
        let repetition = above.1 + u8::from(kind == repetition::REPEATED);
        let column = *columns;
        let children = (0..element.num_children.unwrap_or(0))
            .map(|_| Self::take(elements, (definition, repetition), depth + 1, columns))
            .collect::<Result<_>>()?;
        let node = Self { element, children, definition, repetition, column };
        *columns += usize::from(node.is_leaf());
        Ok(node)
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty() && self.element.physical.is_some()
    }

    pub fn is_repeated(&self) -> bool {
        self.element.repetition == Some(repetition::REPEATED)
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.element.name == name)
    }

    pub fn first_leaf(&self) -> Option<&Self> {
        if self.is_leaf() { Some(self) } else { self.children.iter().find_map(Self::first_leaf) }
    }

    /// Of a list: the node that repeats, and the node that is the element. Before lists had three
    /// levels, those could be one node, and that node could be the list too.
    pub fn list_parts(&self, may_repeat_itself: bool) -> Option<(&Self, &Self)> {
        if may_repeat_itself && self.is_repeated() {
            return Some((self, self));
        }
        let [repeated] = &self.children[..] else { return None };
        let name = &repeated.element.name;
        let is_element = name == "array" || *name == format!("{}_tuple", self.element.name);
        match &repeated.children[..] {
            _ if !repeated.is_repeated() => None,
            [element] if !is_element => Some((repeated, element)),
            _ => Some((repeated, repeated)),
        }
    }

    pub fn has_more_than(&self, data_type: &DataType) -> bool {
        match data_type {
            DataType::Struct(fields) => self.children.iter().any(|child| {
                let field = fields.iter().find(|field| {
                    field.name == child.element.name
                        || field.id.is_some() && field.id == child.element.field_id
                });
                field.is_none_or(|field| child.has_more_than(&field.data_type))
            }),
            DataType::Array(element) => {
                self.list_parts(true).is_some_and(|(_, node)| node.has_more_than(element))
            }
            DataType::Map(key, value) => {
                let parts = self.children.iter().flat_map(|entry| &entry.children);
                parts.zip([key, value]).any(|(node, data_type)| node.has_more_than(data_type))
            }
            _ => false,
        }
    }

    pub fn annotation(&self) -> Annotation {
        let element = &self.element;
        match (&element.logical, element.converted) {
            (Some(LogicalType { decimal: Some(found), .. }), _) => {
                Annotation::Decimal { precision: found.precision, scale: found.scale }
            }
            (Some(LogicalType { timestamp: Some(found), .. }), _) => {
                let units = [(&found.unit.millis, 1_000), (&found.unit.nanos, 1_000_000_000)];
                let per_second =
                    units.iter().find(|(unit, _)| unit.is_some()).map_or(1_000_000, |unit| unit.1);
                Annotation::Timestamp { per_second, is_utc: found.is_utc }
            }
            (Some(LogicalType { integer: Some(found), .. }), _) if found.is_signed => {
                Annotation::Signed { bits: found.bits }
            }
            (Some(LogicalType { integer: Some(_), .. }), _) => Annotation::Unsigned,
            (Some(LogicalType { always_null: Some(_), .. }), _) => Annotation::AlwaysNull,
            (Some(LogicalType { string: Some(_), .. }), _) | (_, Some(converted::UTF8)) => Annotation::Text,
            (Some(LogicalType { date: Some(_), .. }), _) | (_, Some(converted::DATE)) => Annotation::Date,
            (Some(LogicalType { list: Some(_), .. }), _) | (_, Some(converted::LIST)) => Annotation::List,
            (Some(LogicalType { map: Some(_), .. }), _) => Annotation::Map,
            (_, Some(converted::MAP | converted::MAP_KEY_VALUE)) => Annotation::Map,
            (_, Some(converted::DECIMAL)) => Annotation::Decimal {
                precision: element.precision.unwrap_or_default(),
                scale: element.scale.unwrap_or_default(),
            },
            (_, Some(converted::TIMESTAMP_MILLIS)) => {
                Annotation::Timestamp { per_second: 1_000, is_utc: true }
            }
            (_, Some(converted::TIMESTAMP_MICROS)) => {
                Annotation::Timestamp { per_second: 1_000_000, is_utc: true }
            }
            (_, Some(converted::UINT_8..=converted::UINT_64)) => Annotation::Unsigned,
            (_, Some(converted::INT_8)) => Annotation::Signed { bits: 8 },
            (_, Some(converted::INT_16)) => Annotation::Signed { bits: 16 },
            _ => Annotation::None,
        }
    }
}
