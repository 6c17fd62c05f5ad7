//! The error conditions, as Scala constants and as a page of the manual.

use ferrolake_core::Condition;
use ferrolake_core::error::ErrorKind;

use super::scaladoc;

const INTRODUCTION: &str = "# Errors

Each error's message starts with its condition in square brackets, and `getCondition` returns the same:

```
[DELTA_PATH_EXISTS] A Delta table exists at file:/data/events. Use the mode overwrite or append.
```

The conditions and the exception classes are those of delta-spark, so the handlers that you have keep working. Those
that start with `FERROLAKE_` are Ferrolake's own. Spark's errors, such as a misspelled column, are not listed here.
[Troubleshooting](troubleshooting.md) goes through the common failures.
";

pub fn classes() -> Vec<String> {
    let kinds = ErrorKind::ALL.iter().map(|(kind, _)| format!("  case object {kind:?} extends ErrorKind\n"));
    let names: Vec<_> = ErrorKind::ALL.iter().map(|(kind, _)| format!("{kind:?}")).collect();
    let constant = |(condition, meaning): &(Condition, &str)| {
        let (doc, name, kind) = (scaladoc("  ", meaning), condition.name(), condition.kind());
        format!("{doc}  val {condition:?}: Condition = Condition(\"{name}\", ErrorKind.{kind:?})\n")
    };
    vec![
        format!(
            "sealed trait ErrorKind\n\nobject ErrorKind {{\n{}\n  def named(name: String): ErrorKind = \
             Seq({}).find(_.toString == name).get\n}}\n",
            kinds.collect::<String>(),
            names.join(", ")
        ),
        "final case class Condition(name: String, kind: ErrorKind) {\n  \
         def apply(explanation: String): Throwable = Errors.exception(this, explanation)\n}\n"
            .to_owned(),
        format!("object Condition {{\n{}}}\n", Condition::ALL.iter().map(constant).collect::<String>()),
    ]
}

pub fn reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (kind, description) in ErrorKind::ALL {
        let (class, cause) = description.trim().split_once(": ").unwrap();
        page += &format!("\n## {class}\n\nRaised when {cause}\n\n| Condition | Meaning |\n|---|---|\n");
        for (condition, meaning) in Condition::ALL.iter().filter(|(condition, _)| condition.kind() == *kind) {
            page += &format!("| `{}` |{meaning} |\n", condition.name());
        }
    }
    page
}
