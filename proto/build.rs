//! Compiles the .proto files, and lets the command messages double as the HTTP API's bodies.

use tonic_prost_build::Builder;

const BODIES: &[&str] = &[
    "Create",
    "Configure",
    "Ask",
    "Moderate",
    "Merge",
    "Bulk",
    "Purge",
    "Screen",
    "CreatePoll",
    "UpdatePoll",
    "AnswerPoll",
    "React",
    "CreateLink",
];
const QUERIES: &[&str] = &["ListQuestions", "Export"];
const ENUMS: &[&str] = &[
    "Role",
    "LinkRole",
    "Status",
    "PollStatus",
    "BulkAction",
    "Sort",
    "Reaction",
    "Verdict",
    "ExportFormat",
    "ExportTable",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut builder = tonic_prost_build::configure().bytes(".plenum.link");
    for name in BODIES {
        builder = builder.type_attribute(
            format!(".plenum.{name}"),
            "#[derive(serde::Deserialize, utoipa::ToSchema)]",
        );
    }
    for name in QUERIES {
        let derive = "#[derive(serde::Deserialize, utoipa::IntoParams)] #[into_params(parameter_in = Query)]";
        builder = builder.type_attribute(format!(".plenum.{name}"), derive);
    }
    for name in ENUMS {
        let derive =
            r#"#[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)] #[serde(rename_all = "snake_case")]"#;
        builder = builder.type_attribute(format!(".plenum.{name}"), derive);
    }
    for (field, kind) in [
        ("Bulk.action", "BulkAction"),
        ("React.kind", "Reaction"),
        ("CreateLink.role", "LinkRole"),
        ("Screen.verdict", "Verdict"),
    ] {
        builder = read_as(
            builder,
            field,
            &format!("named::<_, {kind}>"),
            &format!("schema(value_type = {kind})"),
        );
    }
    for (field, kind) in [("Moderate.status", "Status"), ("UpdatePoll.status", "PollStatus")] {
        let schema = format!("serde(default)] #[schema(value_type = Option<{kind}>)");
        builder = read_as(builder, field, &format!("maybe_named::<_, {kind}>"), &schema);
    }
    for (field, kind) in [
        ("ListQuestions.status", "Status"),
        ("ListQuestions.sort", "Sort"),
        ("Export.format", "ExportFormat"),
        ("Export.table", "ExportTable"),
    ] {
        let schema = format!("serde(default)] #[param(inline, value_type = Option<{kind}>)");
        builder = read_as(builder, field, &format!("maybe_named::<_, {kind}>"), &schema);
    }
    builder = read_as(
        builder,
        "Purge.since",
        "time_ms",
        "schema(value_type = String, format = DateTime)",
    );
    builder.compile_fds(protox::compile(["link.proto"], ["proto"])?)?;
    Ok(())
}

/// Protobuf holds enums and times as numbers; JSON spells them out.
fn read_as(builder: Builder, field: &str, reader: &str, schema: &str) -> Builder {
    let attribute = format!(r#"#[serde(deserialize_with = "crate::spelled::{reader}")] #[{schema}]"#);
    builder.field_attribute(format!(".plenum.{field}"), attribute)
}
