//! The answers that are files: the QR code and the export.

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use fast_qr::convert::svg::SvgBuilder;
use fast_qr::{ECL, QRBuilder};
use plenum_proto::command::Action;
use plenum_proto::{Code, Export, ExportFormat};

use super::{Outcome, entry};
use crate::http::Member;
use crate::http::body::Query;

pub(super) async fn qr_code(member: Member, headers: HeaderMap) -> Outcome {
    let url = entry::read_invitation(&member, &headers).await?.join_url;
    // Little error correction keeps the modules large, which is what a camera at the back of a hall needs.
    let code = QRBuilder::new(url).ecl(ECL::L).build();
    let code = code.map_err(|_| Code::Invalid.because("The join link is too long for a QR code."))?;
    Ok((
        [(header::CONTENT_TYPE, "image/svg+xml")],
        SvgBuilder::default().to_str(&code),
    )
        .into_response())
}

pub(super) async fn export(member: Member, Query(export): Query<Export>) -> Outcome {
    let Member { gateway, token, .. } = &member;
    let (call, home) = (member.call_for(Action::Export(export)), gateway.hub.home(token.session));
    let pieces = member
        .charged(gateway.fleet.export(call, home, gateway.options.limits.request_timeout))
        .await?;
    let (content_type, extension) = match export.format() {
        ExportFormat::Json => ("application/json", "json"),
        ExportFormat::Csv => ("text/csv; charset=utf-8", "csv"),
    };
    let disposition = [(
        header::CONTENT_DISPOSITION,
        format!("attachment; filename=\"plenum-{}.{extension}\"", token.session),
    )];
    Ok((
        [(header::CONTENT_TYPE, content_type)],
        disposition,
        Body::from_stream(pieces),
    )
        .into_response())
}
