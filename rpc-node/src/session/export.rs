//! A whole session as JSON or CSV, written as it goes.

use std::io::{self, Write};

use plenum_api::answers::Exported;
use plenum_api::{ExportFormat, ExportTable};
use plenum_proto::Export;

use super::csv::Table;
use super::{Session, Visibility};

impl Session {
    pub(crate) fn export(&self, export: &Export, mut out: impl Write) -> io::Result<()> {
        match (export.format(), export.table()) {
            (ExportFormat::Json, _) => serde_json::to_writer(&mut out, &self.exported())?,
            (ExportFormat::Csv, ExportTable::Questions) => self.questions.write_csv(&mut Table::new(&mut out)?)?,
            (ExportFormat::Csv, ExportTable::Polls) => self.polls.write_csv(&mut Table::new(&mut out)?)?,
        }
        out.flush()
    }

    pub(crate) fn exported(&self) -> Exported<'_> {
        let questions = self.questions.iter().map(|question| question.view(Visibility::Staff));
        Exported {
            session: self.view(),
            questions: questions.collect(),
            polls: self.poll_views(Visibility::Staff),
        }
    }
}
