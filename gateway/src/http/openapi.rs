//! Registers each route with the router and in the OpenAPI document at once, so that the two can't disagree.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::routing::{MethodFilter, get, on};
use bytes::Bytes;
use plenum_api::{ProblemDetails, json};
use utoipa::openapi::path::{HttpMethod, Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Components, Content, Info, OpenApi, Paths, Ref, RefOr, Required, Response, Schema, Server};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::calls::Gateway;

const BEARER: &str = "bearer";

#[derive(Default)]
pub(super) struct Api {
    router: Router<Arc<Gateway>>,
    paths: Paths,
    components: Components,
}

/// A route that still lacks its handler.
pub(super) struct Route<'a> {
    api: &'a mut Api,
    method: HttpMethod,
    path: String,
    operation: Operation,
    pub(super) status: StatusCode,
    answer: Response,
}

impl Api {
    /// `line` is a method and a path, in which a leading `S` stands for a session's.
    pub(super) fn route(&mut self, line: &str, id: &str, summary: &str) -> Route<'_> {
        let (method, path) = line.split_once(' ').expect("a route is a method and a path");
        let path = path
            .strip_prefix('S')
            .map_or(path.to_owned(), |rest| format!("/v1/sessions/{{id}}{rest}"));
        let method = match method {
            "GET" => HttpMethod::Get,
            "POST" => HttpMethod::Post,
            "PUT" => HttpMethod::Put,
            "PATCH" => HttpMethod::Patch,
            _ => HttpMethod::Delete,
        };
        let names = path
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<_> = names
            .map(|name| parameter(name, ParameterIn::Path, Required::True))
            .collect();
        if method != HttpMethod::Get {
            parameters.push(parameter("Idempotency-Key", ParameterIn::Header, Required::False));
        }
        let mut operation = Operation::new();
        operation.operation_id = Some(id.into());
        operation.summary = Some(summary.into());
        operation.parameters = Some(parameters.into_iter().map(Into::into).collect());
        operation.security = Some(vec![SecurityRequirement::new(BEARER, [""; 0])]);
        Route {
            api: self,
            method,
            path,
            operation,
            status: StatusCode::NO_CONTENT,
            answer: Response::new("Done"),
        }
    }

    /// Adds a type, and those that it holds, to the document.
    pub(super) fn schema<T: ToSchema>(&mut self) -> RefOr<Schema> {
        let mut schemas = vec![(T::name().into_owned(), T::schema())];
        T::schemas(&mut schemas);
        self.components.schemas.extend(schemas);
        Ref::from_schema_name(T::name()).into()
    }

    pub(super) fn into_router(mut self) -> Router<Arc<Gateway>> {
        self.components
            .add_security_scheme(BEARER, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        let mut document = OpenApi::new(Info::new("Plenum", env!("CARGO_PKG_VERSION")), self.paths);
        document.components = Some(self.components);
        // Relative to the document, so that it holds behind a proxy's prefix.
        document.servers = Some(vec![Server::new("..")]);
        let json = Bytes::from(json::to_bytes(&document));
        self.router.route(
            "/v1/openapi.json",
            get(async move || super::json_response(StatusCode::OK, json)),
        )
    }
}

impl Route<'_> {
    pub(super) fn open_to_all(mut self) -> Self {
        self.operation
            .security
            .get_or_insert_default()
            .insert(0, SecurityRequirement::default());
        self
    }

    pub(super) fn takes<T: ToSchema>(self) -> Self {
        let content = Content::new(Some(self.api.schema::<T>()));
        self.with_body("application/json", content)
    }

    pub(super) fn takes_in(self, content_type: &str) -> Self {
        self.with_body(content_type, Content::default())
    }

    fn with_body(mut self, content_type: &str, content: Content) -> Self {
        let body = RequestBodyBuilder::new()
            .required(Some(Required::True))
            .content(content_type, content);
        self.operation.request_body = Some(body.build().into());
        self
    }

    pub(super) fn query<T: IntoParams>(mut self) -> Self {
        self.operation
            .parameters
            .get_or_insert_default()
            .extend(T::into_params(|| None).into_iter().map(Into::into));
        self
    }

    pub(super) fn answers<T: ToSchema>(mut self) -> Self {
        let schema = self.api.schema::<T>();
        self.answer
            .content
            .insert("application/json".into(), Content::new(Some(schema)).into());
        Self {
            status: StatusCode::OK,
            ..self
        }
    }

    pub(super) fn creates<T: ToSchema>(self) -> Self {
        Self {
            status: StatusCode::CREATED,
            ..self.answers::<T>()
        }
    }

    pub(super) fn answers_in(mut self, content_type: &str) -> Self {
        self.answer
            .content
            .insert(content_type.into(), Content::default().into());
        Self {
            status: StatusCode::OK,
            ..self
        }
    }

    pub(super) fn to<T: 'static>(mut self, handler: impl Handler<T, Arc<Gateway>>) {
        let mut refusal = Response::new("A refusal, which names its cause");
        let problem = Content::new(Some(self.api.schema::<ProblemDetails>()));
        refusal
            .content
            .insert(super::refusal::CONTENT_TYPE.into(), problem.into());
        let responses = [
            (self.status.as_str(), self.answer),
            ("4XX", refusal.clone()),
            ("503", refusal),
        ];
        self.operation
            .responses
            .responses
            .extend(responses.map(|(status, response)| (status.to_owned(), response.into())));
        let filter = match self.method {
            HttpMethod::Get => MethodFilter::GET,
            HttpMethod::Post => MethodFilter::POST,
            HttpMethod::Put => MethodFilter::PUT,
            HttpMethod::Patch => MethodFilter::PATCH,
            _ => MethodFilter::DELETE,
        };
        self.api
            .paths
            .add_path_operation(&self.path, vec![self.method], self.operation);
        self.api.router = std::mem::take(&mut self.api.router).route(&self.path, on(filter, handler));
    }
}

fn parameter(name: &str, place: ParameterIn, required: Required) -> Parameter {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(place)
        .required(required)
        .schema(Some(String::schema()))
        .build()
}
