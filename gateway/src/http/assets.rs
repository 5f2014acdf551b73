//! The pages and their files, which are built into the binary.
//!
//! Pages name their files under a folder that is a hash of all the files. So those are cached for good, and a phone
//! that comes back fetches one small page.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use plenum_api::ErrorCode;
use plenum_proto::hash;

use super::Refusal;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'self'";

#[derive(rust_embed::Embed)]
#[folder = "web"]
#[include = "pages/*.html"]
#[include = "assets/**"]
#[exclude = "*.ts"]
#[exclude = "*.json"]
#[exclude = "*.md"]
struct Embedded;

struct Site {
    version: String,
    files: HashMap<String, File>,
}

struct File {
    content_type: String,
    plain: Bytes,
    gzipped: OnceLock<Bytes>,
}

pub(super) fn router<S>() -> Router<S> {
    // A course site may frame what the audience sees, but nobody may frame a page with staff's buttons.
    let pages = [
        ("/", "index", "*"),
        ("/projector", "projector", "*"),
        ("/create", "create", "'none'"),
        ("/present", "present", "'none'"),
    ];
    let router = pages.into_iter().fold(Router::new(), |router, (path, name, framers)| {
        let page = async move |State(site): State<Arc<Site>>, headers: HeaderMap| {
            let policy = [(
                header::CONTENT_SECURITY_POLICY,
                format!("{POLICY}; frame-ancestors {framers}"),
            )];
            (
                policy,
                [(header::REFERRER_POLICY, "no-referrer")],
                site.serve(&format!("pages/{name}.html"), false, &headers),
            )
        };
        router.route(path, get(page))
    });
    router
        .route("/assets/{version}/{*path}", get(asset))
        .with_state(Arc::new(Site::load()))
}

async fn asset(
    State(site): State<Arc<Site>>,
    Path((version, path)): Path<(String, String)>,
    headers: HeaderMap,
) -> impl IntoResponse {
    // During an upgrade, a page may come from one release and its files from another. Those must not be kept.
    site.serve(&format!("assets/{path}"), version == site.version, &headers)
}

impl Site {
    fn load() -> Self {
        let mut embedded: Vec<_> = Embedded::iter()
            .filter_map(|path| Some((Embedded::get(&path)?, path.into_owned())))
            .collect();
        embedded.sort_by(|(_, a), (_, b)| a.cmp(b));
        let hashes: Vec<u8> = embedded
            .iter()
            .flat_map(|(file, _)| file.metadata.sha256_hash())
            .collect();
        let version = format!("{:08x}", hash(&hashes)[0] >> 32);
        let files = embedded.into_iter().map(|(file, path)| {
            let kind = file.metadata.mimetype();
            let content_type = if kind.starts_with("text/") {
                format!("{kind}; charset=utf-8")
            } else {
                kind.to_owned()
            };
            let plain = match file.data {
                data if path.starts_with("pages/") => String::from_utf8_lossy(&data)
                    .replace("\"assets/", &format!("\"assets/{version}/"))
                    .into(),
                data => Bytes::from_owner(data),
            };
            (
                path,
                File {
                    content_type,
                    plain,
                    gzipped: OnceLock::new(),
                },
            )
        });
        Self {
            files: files.collect(),
            version,
        }
    }

    fn serve(&self, path: &str, immutable: bool, request: &HeaderMap) -> Response {
        let Some(file) = self.files.get(path) else {
            return Refusal(ErrorCode::NotFound.because("There is no such file.")).into_response();
        };
        let mentions = |name, word: &str| {
            request
                .get(name)
                .and_then(|value| value.to_str().ok())
                .is_some_and(|value| value.contains(word))
        };
        let tag = format!("W/\"{}\"", self.version);
        let caching = if immutable {
            "public, max-age=31536000, immutable"
        } else {
            "no-cache"
        };
        let headers = [
            (header::CACHE_CONTROL, caching),
            (header::VARY, "accept-encoding"),
            (header::ETAG, &tag),
        ];
        if mentions(header::IF_NONE_MATCH, &tag) {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        let gzip = mentions(header::ACCEPT_ENCODING, "gzip");
        let body = if gzip {
            file.gzipped.get_or_init(|| compress(&file.plain))
        } else {
            &file.plain
        };
        let encoding = gzip.then_some([(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"))]);
        (
            headers,
            [(header::CONTENT_TYPE, &*file.content_type)],
            encoding,
            body.clone(),
        )
            .into_response()
    }
}

fn compress(bytes: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("a Vec takes every write")
        .into()
}
