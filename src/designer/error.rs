//! Why a request failed. The page shows the text to the user unchanged.

use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub(crate) struct RequestError(pub StatusCode, pub String);

impl RequestError {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, message.to_string())
    }

    pub(crate) fn too_large() -> Self {
        Self(StatusCode::PAYLOAD_TOO_LARGE, "a config may have 4 MiB at most".into())
    }
}

impl From<std::io::Error> for RequestError {
    fn from(error: std::io::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

/// A JSON body whose parse errors become a [`RequestError`].
pub(crate) struct JsonBody<T>(pub T);

impl<T: serde::de::DeserializeOwned, S: Sync + Send> FromRequest<S> for JsonBody<T> {
    type Rejection = RequestError;

    async fn from_request(request: Request, state: &S) -> Result<Self, RequestError> {
        let convert = |rejection: JsonRejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => RequestError::too_large(),
            _ => RequestError::invalid(rejection.body_text()),
        };
        axum::Json::from_request(request, state).await.map(|json| Self(json.0)).map_err(convert)
    }
}
