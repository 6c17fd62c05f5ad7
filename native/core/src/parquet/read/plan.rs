//! Matches the columns that are asked for with those that a file has.

use parquet::basic::Type;

use super::column::Descriptor;
use super::convert::Conversion;
use super::schema::{Annotation, FileNode};
use super::values::Layout;
use super::variant;
use crate::error::{corrupt, internal};
use crate::protocol::schema::same_name;
use crate::protocol::{DataType, Field};
use crate::{Condition, Result};

/// How to build an array from the entries of leaves, which go by their place in [`Plan::leaves`].
#[derive(Debug)]
pub enum Shape {
    Missing(DataType),
    Leaf {
        leaf: usize,
        conversion: Conversion,
    },
    Struct {
        leaf: usize,
        definition: u8,
        children: Vec<Shape>,
    },
    /// Its levels are those of the node that repeats.
    List {
        leaf: usize,
        definition: u8,
        repetition: u8,
        element: Box<Shape>,
    },
    ShreddedVariant(Box<Shape>, DataType),
}

impl Shape {
    /// Whether the file has all of it, and no value changes its type.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Leaf { conversion, .. } => conversion.is_exact(),
            Self::Struct { children, .. } => children.iter().all(Self::is_exact),
            Self::List { element, .. } => element.is_exact(),
            Self::Missing(_) | Self::ShreddedVariant(..) => false,
        }
    }
}

/// How to read one top-level field.
#[derive(Debug)]
pub struct Plan {
    pub shape: Shape,
    /// The position and form of each file column to read.
    pub leaves: Vec<(usize, Descriptor)>,
}

#[derive(Clone, Copy)]
pub struct Matching {
    pub by_id: bool,
    pub case_sensitive: bool,
    /// A column of the wrong type is read as null.
    pub lenient: bool,
}

impl Matching {
    pub fn plan(self, root: &FileNode, field: &Field) -> Result<Plan> {
        let paths = field.metadata.get(variant::VARIANT_PATHS).and_then(|paths| paths.as_str());
        let variant_paths = paths.map(serde_json::from_str).transpose().map_err(internal)?;
        let mut planner = Planner { matching: self, leaves: Vec::new(), name: &field.name, variant_paths };
        let shape = planner.field(root, field)?;
        Ok(Plan { shape, leaves: planner.leaves })
    }

    pub fn find<'a>(self, parent: &'a FileNode, field: &Field) -> Result<Option<&'a FileNode>> {
        let mut children = parent.children.iter();
        if self.by_id && field.id.is_some() {
            return Ok(children.find(|child| child.id() == field.id));
        }
        if self.case_sensitive {
            return Ok(parent.child(&field.name));
        }
        let mut named = children.filter(|child| same_name(child.name(), &field.name));
        match (named.next(), named.next()) {
            (_, Some(_)) => {
                Err(corrupt(format!("the file has two columns named {} but for case", field.name)))
            }
            (found, None) => Ok(found),
        }
    }
}

struct Planner<'a> {
    matching: Matching,
    leaves: Vec<(usize, Descriptor)>,
    name: &'a str,
    variant_paths: Option<Vec<Vec<String>>>,
}

impl Planner<'_> {
    fn field(&mut self, parent: &FileNode, field: &Field) -> Result<Shape> {
        match self.matching.find(parent, field)? {
            Some(node) => self.value(node, &field.data_type, false),
            None => Ok(Shape::Missing(field.data_type.clone())),
        }
    }

    /// `is_element` says that the repeats of `node` are already those of an enclosing list.
    fn value(&mut self, node: &FileNode, wanted: &DataType, is_element: bool) -> Result<Shape> {
        let missing = || Shape::Missing(wanted.clone());
        let annotation = node.annotation();
        if *wanted == DataType::Void || annotation == Annotation::AlwaysNull || node.first_leaf().is_none() {
            return Ok(missing());
        }
        let repeats = node.is_repeated() && !is_element;
        let is_group = !node.is_leaf() && !repeats;
        let leaf = self.leaves.len();
        let shape = match wanted {
            DataType::Array(element) => match node.list_parts(!is_element) {
                Some((repeated, inner)) => {
                    Some(list(leaf, repeated, self.value(inner, element, std::ptr::eq(repeated, inner))?))
                }
                None => None,
            },
            DataType::Map(key, value) => match &node.children[..] {
                [pairs] if is_group && pairs.is_repeated() && !pairs.children.is_empty() => {
                    let keys = self.value(&pairs.children[0], key, false)?;
                    let values = match pairs.children.get(1) {
                        Some(stored) => self.value(stored, value, false)?,
                        None => Shape::Missing((**value).clone()),
                    };
                    let pair =
                        Shape::Struct { leaf, definition: pairs.definition, children: vec![keys, values] };
                    Some(list(leaf, pairs, pair))
                }
                _ => None,
            },
            DataType::Struct(fields)
                if is_group && !matches!(annotation, Annotation::List | Annotation::Map) =>
            {
                let children = fields.iter().map(|field| self.field(node, field)).collect::<Result<_>>()?;
                Some(Shape::Struct { leaf, definition: node.definition, children })
            }
            DataType::Variant if is_group && node.child("metadata").is_some() => Some(self.variant(node)?),
            _ if node.is_leaf() && !repeats => {
                Conversion::new(node, wanted).map(|conversion| Shape::Leaf { leaf, conversion })
            }
            _ => None,
        };
        match (shape, node.first_leaf()) {
            (Some(shape), Some(first)) => {
                // Even if none of its fields is here, a struct is null or not, and a list has a length.
                if self.leaves.len() == leaf {
                    self.add(first)?;
                }
                Ok(shape)
            }
            _ if self.matching.lenient => Ok(missing()),
            _ => Err(self.mismatch(node, wanted)),
        }
    }

    fn variant(&mut self, node: &FileNode) -> Result<Shape> {
        let stored = match &self.variant_paths {
            Some(paths) => variant::stored_type_for(node, &Vec::from_iter(paths.iter().map(Vec::as_slice)))?,
            None => variant::stored_type(node)?,
        };
        // The fields of a shredded object are JSON keys, which differ by case.
        let outer = std::mem::replace(&mut self.matching.case_sensitive, true);
        let shape = self.value(node, &stored, true)?;
        self.matching.case_sensitive = outer;
        Ok(Shape::ShreddedVariant(shape.into(), stored))
    }

    fn add(&mut self, leaf: &FileNode) -> Result<()> {
        let layout = Layout::of(leaf)
            .ok_or_else(|| corrupt(format!("the column {} has an unknown type", self.name)))?;
        let descriptor =
            Descriptor { layout, max_definition: leaf.definition, max_repetition: leaf.repetition };
        self.leaves.push((leaf.column, descriptor));
        Ok(())
    }

    fn mismatch(&self, node: &FileNode, wanted: &DataType) -> crate::Error {
        let found = match node.physical() {
            None => "a group".into(),
            Some(Type::BYTE_ARRAY) => "BINARY".into(),
            Some(other) => other.to_string(),
        };
        let wanted = match wanted {
            DataType::Struct(_) => "a struct".into(),
            DataType::Array(_) => "an array".into(),
            DataType::Map(..) => "a map".into(),
            other => format!("{other:?}"),
        };
        Condition::ColumnTypeMismatch.error(format!(
            "In the column {}, the table expects {wanted} where the file has {found} ({}).",
            self.name,
            node.name()
        ))
    }
}

fn list(leaf: usize, repeated: &FileNode, element: Shape) -> Shape {
    Shape::List {
        leaf,
        definition: repeated.definition,
        repetition: repeated.repetition,
        element: element.into(),
    }
}
