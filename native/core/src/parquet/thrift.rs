//! Picks fields out of the few Thrift structs that the `parquet` crate keeps to itself.

use thrift::protocol::{TCompactInputProtocol, TFieldIdentifier, TInputProtocol, TType};

use crate::error::corrupt;
use crate::{Error, Result};

/// Moves the slice along as it reads.
pub type Input<'a, 'b> = TCompactInputProtocol<&'a mut &'b [u8]>;

impl From<thrift::Error> for Error {
    fn from(error: thrift::Error) -> Self {
        corrupt(format!("the metadata is cut or malformed ({error})"))
    }
}

/// Offers each field of a struct to `take`, and skips those for which it returns false.
pub fn read_struct(
    input: &mut Input,
    mut take: impl FnMut(&mut Input, i16, TType) -> Result<bool>,
) -> Result<()> {
    input.read_struct_begin()?;
    loop {
        let field = input.read_field_begin()?;
        let Some(id) = field.id else { return Ok(input.read_struct_end()?) };
        if !take(input, id, field.field_type)? {
            input.skip(field.field_type)?;
        }
    }
}

/// The bytes from the value of a field on, in the struct that `bytes` starts with.
pub fn field(mut bytes: &[u8], id: i16, kind: TType) -> Result<Option<&[u8]>> {
    let mut input = Input::new(&mut bytes);
    loop {
        let field = input.read_field_begin()?;
        match field.id {
            None => return Ok(None),
            Some(found) if found == id && field.field_type == kind => break,
            Some(_) => input.skip(field.field_type)?,
        }
    }
    Ok(Some(bytes))
}

/// Empty if the field is absent.
pub fn binary_field(bytes: &[u8], id: i16) -> Result<Vec<u8>> {
    let Some(mut value) = field(bytes, id, TType::String)? else { return Ok(Vec::new()) };
    Ok(Input::new(&mut value).read_bytes()?)
}

pub fn identifier(id: i16, field_type: TType) -> TFieldIdentifier {
    TFieldIdentifier { name: None, field_type, id: Some(id) }
}
