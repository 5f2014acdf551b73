//! The answers that are files: the QR code and the export.

use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use fast_qr::convert::svg::SvgBuilder;
use fast_qr::{ECL, QRBuilder};
use plenum_api::{ErrorCode, ExportFormat, requests};

use super::{Outcome, entry};
use crate::http::Authorized;
use crate::http::body::Query;

pub(super) async fn qr_code(request: Authorized, headers: HeaderMap) -> Outcome {
    let url = entry::read_invitation(&request, &headers).await?.join_url;
    // Little error correction keeps the modules large, which is what a camera at the back of a hall needs.
    let code = QRBuilder::new(url).ecl(ECL::L).build();
    let code = code.map_err(|_| ErrorCode::Invalid.because("The join link is too long for a QR code."))?;
    let svg = SvgBuilder::default().to_str(&code);
    Ok(([(header::CONTENT_TYPE, "image/svg+xml")], svg).into_response())
}

pub(super) async fn export(request: Authorized, Query(export): Query<requests::Export>) -> Outcome {
    let member = &request.member;
    let pieces = member.export(export.into()).await?;
    let (content_type, extension) = match export.format.unwrap_or_default() {
        ExportFormat::Json => ("application/json", "json"),
        ExportFormat::Csv => ("text/csv; charset=utf-8", "csv"),
    };
    let disposition = format!("attachment; filename=\"plenum-{}.{extension}\"", member.token.session);
    let headers = [
        (header::CONTENT_TYPE, content_type.to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, request.stream(pieces)).into_response())
}
