//! Why a request failed. The page shows the text to the user unchanged.

use axum::extract::rejection::JsonRejection;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::util::error::UserError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error(transparent)]
    Invalid(UserError),
    #[error("there is no config named {0}")]
    Missing(String),
    #[error("{0} already exists")]
    Exists(String),
    #[error("{0} has changed on disk")]
    Changed(String),
    #[error("a config may have 4 MiB at most")]
    TooLarge,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl RequestError {
    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(UserError::new(message.to_string()))
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Missing(_) => StatusCode::NOT_FOUND,
            Self::Exists(_) | Self::Changed(_) => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Io(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}

/// A JSON body whose parse errors become a [`RequestError`].
pub(crate) struct JsonBody<T>(pub T);

impl<T: serde::de::DeserializeOwned, S: Sync + Send> FromRequest<S> for JsonBody<T> {
    type Rejection = RequestError;

    async fn from_request(request: Request, state: &S) -> Result<Self, RequestError> {
        let convert = |rejection: JsonRejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => RequestError::TooLarge,
            _ => RequestError::invalid(rejection.body_text()),
        };
        axum::Json::from_request(request, state).await.map(|json| Self(json.0)).map_err(convert)
    }
}
