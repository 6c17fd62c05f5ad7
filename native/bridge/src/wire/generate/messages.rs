//! Turns the JSON schema of each Rust type into a Scala class that writes and reads the same JSON.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use serde_json::{Map, Value};

use super::scaladoc;

/// A Scala type, and the function that reads one from a `Reply`.
pub struct Type {
    pub name: String,
    pub reader: String,
}

impl Type {
    pub fn of(schema: &Value) -> Self {
        let simple = |name: &str, method: &str| Self { name: name.into(), reader: format!("_.{method}") };
        let around = |start: &str, method: &str, inner: &Value| {
            let Self { name, reader } = Self::of(inner);
            Self { name: format!("{start}{name}]"), reader: format!("_.{method}({reader})") }
        };
        if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
            return Self { name: name.into(), reader: format!("{name}.read") };
        }
        if let Some(present) = without_null(schema) {
            return around("Option[", "option", &present);
        }
        if let Some(inner) = schema.get("encoded") {
            return around("Encoded[", "encoded", inner);
        }
        match (schema["type"].as_str(), schema["format"].as_str()) {
            (None, _) => simple("JsonNode", "json"),
            (Some("null"), _) => simple("Unit", "unit"),
            (Some("boolean"), _) => simple("Boolean", "boolean"),
            (Some("string"), _) => simple("String", "string"),
            (Some("number"), _) => simple("Double", "double"),
            (Some("integer"), Some("int64" | "uint64" | "uint")) => simple("Long", "long"),
            (Some("integer"), _) => simple("Int", "int"),
            (Some("array"), _) if schema.get("prefixItems").is_none() => {
                around("Seq[", "seq", &schema["items"])
            }
            (Some("object"), _) => around("Map[String, ", "map", &schema["additionalProperties"]),
            _ => panic!("{schema} has no Scala type"),
        }
    }

    /// The expression that reads one from `reply`.
    pub fn read(&self, reply: &str) -> String {
        self.reader
            .strip_prefix('_')
            .map_or(format!("{}({reply})", self.reader), |call| format!("{reply}{call}"))
    }

    pub fn parameter(&self, name: &str) -> String {
        let default = if self.name.starts_with("Option[") { " = None" } else { "" };
        format!("{}: {}{default}", name.to_lower_camel_case(), self.name)
    }
}

fn without_null(schema: &Value) -> Option<Value> {
    if schema["anyOf"][1]["type"] == "null" {
        return Some(schema["anyOf"][0].clone());
    }
    let mut present = schema.as_object().filter(|_| schema["type"][1] == "null")?.clone();
    present["type"] = schema["type"][0].clone();
    Some(present.into())
}

fn doc(indent: &str, schema: &Value) -> String {
    scaladoc(indent, schema["description"].as_str().unwrap_or_default())
}

/// The Scala for the values of a struct or of a variant.
struct Shape {
    parameters: String,
    content: String,
    arguments: String,
}

impl Shape {
    /// `reply` is the expression from which it is read.
    fn of(schema: &Value, indent: &str, reply: &str) -> Self {
        let is_struct = schema["type"] == "object" && !schema["additionalProperties"].is_object();
        let fields: Vec<(&str, &Value, String)> = match schema["prefixItems"].as_array() {
            Some(items) => (items.iter().enumerate())
                .map(|(at, item)| (["first", "second"][at], item, format!("{reply}({at})")))
                .collect(),
            None if is_struct => (schema["properties"].as_object().into_iter().flatten())
                .map(|(name, field)| (name.as_str(), field, format!("{reply}(\"{name}\")")))
                .collect(),
            None => vec![("value", schema, reply.to_owned())],
        };
        let list = |part: &dyn Fn(&(&str, &Value, String)) -> String, separator| {
            fields.iter().map(part).collect::<Vec<_>>().join(separator)
        };
        let (inner, name) = (format!("{indent}    "), |name: &str| name.to_lower_camel_case());
        Self {
            parameters: list(
                &|(key, field, _)| {
                    format!("\n{}{inner}{}", doc(&inner, field), Type::of(field).parameter(key))
                },
                ",",
            ),
            content: match fields.len() {
                _ if is_struct => {
                    format!("Fields({})", list(&|(key, ..)| format!("\"{key}\" -> {}", name(key)), ", "))
                }
                1 => "value".to_owned(),
                _ => format!("Seq({})", list(&|(key, ..)| name(key), ", ")),
            },
            arguments: list(&|(_, field, reply)| Type::of(field).read(reply), ", "),
        }
    }
}

fn companion(name: &str, members: &str, reading: &str) -> String {
    format!("object {name} {{\n{members}  def read(in: Reply): {name} = {reading}\n}}\n")
}

fn structure(name: &str, schema: &Value) -> String {
    let Shape { parameters, content, arguments } = Shape::of(schema, "", "in");
    format!(
        "final case class {name}({parameters}) extends Message {{\n  override def content: Any = {content}\n}}\n{}",
        companion(name, "", &format!("{name}({arguments})"))
    )
}

fn enumeration(name: &str, alternatives: &[Value]) -> String {
    let (mut members, mut cases) = (String::new(), String::new());
    let mut variant = |alternative: &Value, tag: &str, shape: Option<Shape>| {
        let case = tag.to_upper_camel_case();
        let content =
            shape.as_ref().map_or(format!("\"{tag}\""), |it| format!("Fields(\"{tag}\" -> {})", it.content));
        let (head, made) = match shape.filter(|shape| !shape.parameters.is_empty()) {
            Some(it) => {
                (format!("final case class {case}({})", it.parameters), format!("{case}({})", it.arguments))
            }
            None => (format!("case object {case}"), case),
        };
        // Several plain variants may share one schema, whose comment is that of the whole type.
        let doc = if alternative.get("enum").is_some() { String::new() } else { doc("  ", alternative) };
        members +=
            &format!("{doc}  {head} extends {name} {{\n    override def content: Any = {content}\n  }}\n");
        cases += &format!("    case \"{tag}\" => {made}\n");
    };
    for alternative in alternatives {
        for tag in alternative["enum"].as_array().into_iter().flatten().chain(alternative.get("const")) {
            variant(alternative, tag.as_str().unwrap(), None);
        }
        for (tag, values) in alternative["properties"].as_object().into_iter().flatten() {
            variant(alternative, tag, Some(Shape::of(values, "  ", &format!("in(\"{tag}\")"))));
        }
    }
    format!(
        "sealed trait {name} extends Message\n{}",
        companion(name, &members, &format!("in.tag match {{\n{cases}  }}"))
    )
}

/// All but the handles, which come with their requests.
pub fn classes(types: &Map<String, Value>) -> Vec<String> {
    let opaque = |name: &str, head: String, reading: &str| {
        format!("{head}\n{}", companion(name, "", &format!("new {name}({reading})")))
    };
    let class = |(name, schema): (&String, &Value)| {
        let code = match schema["oneOf"].as_array() {
            _ if schema["crosses"] == "handle" => return None,
            _ if schema["crosses"] == "packed" => opaque(
                name,
                format!("final class {name}(bytes: Array[Byte]) extends Packed(bytes)"),
                "in.bytes",
            ),
            Some(alternatives) => enumeration(name, alternatives),
            None if schema.get("enum").is_some() => enumeration(name, std::slice::from_ref(schema)),
            None if schema["type"] == "object" => structure(name, schema),
            None => {
                opaque(name, format!("final case class {name}(json: String) extends Verbatim"), "in.text")
            }
        };
        Some(doc("", schema) + &code)
    };
    types.iter().filter_map(class).collect()
}
