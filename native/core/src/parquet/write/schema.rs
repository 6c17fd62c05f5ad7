//! The Parquet schema that Spark would write for a table's columns.

use super::settings::{ColumnSettings, TimestampForm, WriteSettings};
use crate::parquet::metadata::*;
use crate::protocol::{DataType, Field};

/// Where the values of one column go.
pub struct ColumnSpec {
    pub path: Vec<String>,
    pub physical: i32,
    pub data_type: DataType,
    /// Of a column of the type `Timestamp`.
    pub timestamps: Option<TimestampForm>,
    pub settings: ColumnSettings,
    pub max_definition: u8,
    pub max_repetition: u8,
    /// The child positions down to the column, unless it is inside a list, map or variant.
    pub positions: Option<Vec<usize>>,
}

pub struct FileSchema<'a> {
    settings: &'a WriteSettings,
    pub elements: Vec<SchemaElement>,
    pub columns: Vec<ColumnSpec>,
}

#[derive(Clone, Default)]
struct Nesting {
    path: Vec<String>,
    definition: u8,
    repetition: u8,
    positions: Option<Vec<usize>>,
}

/// The fewest bytes that hold every decimal of this precision.
pub fn decimal_width(precision: u8) -> usize {
    (1..16).find(|bytes| 1i128 << (8 * bytes - 1) >= 10i128.pow(precision.into())).unwrap_or(16)
}

pub fn is_stored(field: &Field) -> bool {
    field.data_type != DataType::Void
}

impl<'a> FileSchema<'a> {
    pub fn new(fields: &[Field], settings: &'a WriteSettings) -> Self {
        let mut schema = Self { settings, elements: Vec::new(), columns: Vec::new() };
        let root = SchemaElement { name: "spark_schema".into(), ..Default::default() };
        schema.add_struct(root, fields, &Nesting { positions: Some(Vec::new()), ..Default::default() });
        schema
    }

    fn add_struct(&mut self, element: SchemaElement, fields: &[Field], nesting: &Nesting) {
        let num_children = Some(fields.iter().filter(|field| is_stored(field)).count() as i32);
        self.elements.push(SchemaElement { num_children, ..element });
        for (position, field) in fields.iter().enumerate().filter(|(_, field)| is_stored(field)) {
            let positions = nesting.positions.as_ref().map(|above| [above, &[position][..]].concat());
            self.add(field, repetition::OPTIONAL, &Nesting { positions, ..nesting.clone() });
        }
    }

    fn add(&mut self, field: &Field, kind: i32, above: &Nesting) {
        let mut nesting = above.clone();
        nesting.path.push(field.name.clone());
        nesting.definition += u8::from(kind != repetition::REQUIRED);
        let timestamps = (field.data_type == DataType::Timestamp).then_some(self.settings.timestamps);
        let (converted, logical) = annotations(&field.data_type, self.settings.timestamps);
        let is_legacy = self.settings.is_legacy_layout;
        let mut element = SchemaElement {
            name: field.name.clone(),
            repetition: Some(kind),
            field_id: field.id,
            converted,
            logical: Some(logical).filter(|logical| *logical != LogicalType::default()),
            ..Default::default()
        };
        let physical = match &field.data_type {
            DataType::Struct(fields) => return self.add_struct(element, fields, &nesting),
            DataType::Variant => {
                self.elements.push(SchemaElement { num_children: Some(2), ..element });
                let nesting = Nesting { positions: None, ..nesting };
                return DataType::variant_fields()
                    .iter()
                    .for_each(|part| self.add(part, repetition::REQUIRED, &nesting));
            }
            DataType::Array(item) => {
                let (repeated, name) = if is_legacy { ("bag", "array") } else { ("list", "element") };
                return self.add_list(element, repeated, &[(name, item, repetition::OPTIONAL)], nesting);
            }
            DataType::Map(key, value) => {
                let pair = [("key", &**key, repetition::REQUIRED), ("value", value, repetition::OPTIONAL)];
                return self.add_list(element, "key_value", &pair, nesting);
            }
            DataType::Boolean | DataType::Void => physical::BOOLEAN,
            DataType::Byte | DataType::Short | DataType::Integer | DataType::Date => physical::INT32,
            _ if timestamps == Some(TimestampForm::Int96) => physical::INT96,
            DataType::Long | DataType::Timestamp | DataType::TimestampNtz => physical::INT64,
            DataType::Float => physical::FLOAT,
            DataType::Double => physical::DOUBLE,
            DataType::String | DataType::Binary => physical::BYTE_ARRAY,
            DataType::Decimal { precision, scale } => {
                (element.precision, element.scale) = (Some((*precision).into()), Some((*scale).into()));
                element.length = (*precision > 18 || is_legacy).then(|| decimal_width(*precision) as i32);
                match precision {
                    _ if is_legacy => physical::FIXED,
                    ..=9 => physical::INT32,
                    10..=18 => physical::INT64,
                    _ => physical::FIXED,
                }
            }
        };
        self.elements.push(SchemaElement { physical: Some(physical), ..element });
        self.columns.push(ColumnSpec {
            settings: self.settings.of_column(&nesting.path),
            timestamps,
            path: nesting.path,
            physical,
            data_type: field.data_type.clone(),
            max_definition: nesting.definition,
            max_repetition: nesting.repetition,
            positions: nesting.positions,
        });
    }

    fn add_list(
        &mut self,
        outer: SchemaElement,
        name: &str,
        parts: &[(&str, &DataType, i32)],
        mut nesting: Nesting,
    ) {
        self.elements.push(SchemaElement { num_children: Some(1), ..outer });
        self.elements.push(SchemaElement {
            name: name.into(),
            repetition: Some(repetition::REPEATED),
            num_children: Some(parts.len() as i32),
            converted: (self.settings.is_legacy_layout && parts.len() == 2)
                .then_some(converted::MAP_KEY_VALUE),
            ..Default::default()
        });
        nesting.path.push(name.into());
        (nesting.definition, nesting.repetition, nesting.positions) =
            (nesting.definition + 1, nesting.repetition + 1, None);
        for (name, data_type, kind) in parts {
            self.add(&Field::new(*name, (*data_type).clone()), *kind, &nesting);
        }
    }
}

fn annotations(data_type: &DataType, timestamps: TimestampForm) -> (Option<i32>, LogicalType) {
    let (none, set) = (LogicalType::default(), Some(Empty {}));
    let integer =
        |bits| LogicalType { integer: Some(IntegerType { bits, is_signed: true }), ..Default::default() };
    let micros = |is_utc| {
        let unit = TimeUnit { micros: Some(Empty {}), ..Default::default() };
        LogicalType { timestamp: Some(TimestampType { is_utc, unit }), ..Default::default() }
    };
    match data_type {
        DataType::Byte => (Some(converted::INT_8), integer(8)),
        DataType::Short => (Some(converted::INT_16), integer(16)),
        DataType::String => (Some(converted::UTF8), LogicalType { string: set, ..none }),
        DataType::Date => (Some(converted::DATE), LogicalType { date: set, ..none }),
        DataType::Timestamp => match timestamps {
            TimestampForm::Micros => (Some(converted::TIMESTAMP_MICROS), micros(true)),
            TimestampForm::Millis => {
                let unit = TimeUnit { millis: set, ..Default::default() };
                let timestamp = Some(TimestampType { is_utc: true, unit });
                (Some(converted::TIMESTAMP_MILLIS), LogicalType { timestamp, ..none })
            }
            TimestampForm::Int96 => (None, none),
        },
        DataType::TimestampNtz => (Some(converted::TIMESTAMP_MICROS), micros(false)),
        DataType::Decimal { precision, scale } => {
            let decimal = Some(DecimalType { precision: (*precision).into(), scale: (*scale).into() });
            (Some(converted::DECIMAL), LogicalType { decimal, ..none })
        }
        DataType::Array(_) => (Some(converted::LIST), LogicalType { list: set, ..none }),
        DataType::Map(..) => (Some(converted::MAP), LogicalType { map: set, ..none }),
        _ => (None, none),
    }
}
