//! Answers a server's HTTP login prompt, with a secret that the user gave for that site.

use std::sync::Arc;

use chromiumoxide_cdp::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse, ContinueWithAuthParams, EnableParams,
};
use serde::Deserialize;

use super::state::Shared;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoginAsked {
    request_id: String,
    auth_challenge: Challenge,
}

#[derive(Deserialize)]
struct Challenge {
    /// `Server` or `Proxy`.
    #[serde(default)]
    source: String,
    origin: String,
}

/// Intercepts requests, and login prompts too if a secret could answer one.
pub fn interception(shared: &Shared) -> EnableParams {
    EnableParams { handle_auth_requests: Some(shared.settings.secrets.has_http_login()), patterns: None }
}

pub fn on_asked(shared: &Arc<Shared>, session: Option<&str>, LoginAsked { request_id, auth_challenge }: LoginAsked) {
    let (shared, session) = (shared.clone(), session.map(str::to_owned));
    tokio::spawn(async move {
        let Challenge { source, origin } = auth_challenge;
        // A server that asks the same request twice has refused the login, and more tries could lock the account.
        let is_first = shared.change(|state| state.logins_tried.insert(request_id.clone()));
        let login = match shared.settings.secrets.http_login(&origin).await {
            _ if source == "Proxy" => Ok(None),
            Ok(Some(_)) if !is_first => Err(format!("{origin} refused the user's HTTP login.")),
            login => login,
        };
        let answer = match login {
            Ok(Some((username, password))) => AuthChallengeResponse {
                response: AuthChallengeResponseResponse::ProvideCredentials,
                username: Some(username),
                password: Some(password),
            },
            Ok(None) => AuthChallengeResponse::new(AuthChallengeResponseResponse::Default),
            Err(reason) => {
                shared.change(|state| state.add_notice(reason));
                AuthChallengeResponse::new(AuthChallengeResponseResponse::CancelAuth)
            }
        };
        shared.connection.send(session.as_deref(), ContinueWithAuthParams::new(request_id, answer));
    });
}
