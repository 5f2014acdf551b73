//! A whole session as JSON or CSV, written as it goes.

use std::borrow::Cow;
use std::io::{self, Write};

use plenum_proto::api::{Exported, Time};
use plenum_proto::{Export, ExportFormat, ExportTable};

use super::{Session, Sight};

impl Session {
    pub(crate) fn export(&self, export: &Export, mut out: impl Write) -> io::Result<()> {
        let questions = self.questions.iter().map(|question| question.view(Sight::Staff));
        let polls = self.poll_views(Sight::Staff);
        if export.format() == ExportFormat::Json {
            serde_json::to_writer(
                &mut out,
                &Exported {
                    session: self.view(),
                    questions: questions.collect(),
                    polls,
                },
            )?;
            return out.flush();
        }
        // Without the byte-order mark, Excel reads the file in a legacy encoding.
        out.write_all("\u{feff}".as_bytes())?;
        let mut table = csv::WriterBuilder::new()
            .terminator(csv::Terminator::CRLF)
            .from_writer(out);
        if export.table() == ExportTable::Polls {
            table.write_record(["poll", "prompt", "status", "option", "votes", "voters"])?;
            for poll in &polls {
                let results = poll.results.expect("staff see every poll's results");
                for (option, votes) in poll.options.iter().zip(&results.counts) {
                    table.serialize((
                        poll.id,
                        inert(poll.prompt),
                        poll.status,
                        inert(option),
                        votes,
                        results.voters,
                    ))?;
                }
            }
            return table.flush();
        }
        table.write_record([
            "id",
            "text",
            "name",
            "votes",
            "status",
            "created_at",
            "reply",
            "merged_into",
        ])?;
        for row in questions {
            let (text, name, reply) = (inert(row.text), row.name.map(inert), row.reply.map(inert));
            table.serialize((
                row.id,
                text,
                name,
                row.votes,
                row.status,
                with_offset(row.created_at),
                reply,
                row.merged_into,
            ))?;
        }
        table.flush()
    }
}

fn with_offset(time: Time) -> String {
    time.0.display_with_offset(jiff::tz::Offset::UTC).to_string()
}

/// Keeps a spreadsheet from running a cell as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let starts_formula = text
        .trim_start_matches(plenum_proto::is_blank)
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if starts_formula {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
