//! A secret whose name starts with `HTTP_LOGIN` holds `user:password`, and answers its sites' HTTP login prompts.

use base64::{Engine, prelude::BASE64_STANDARD};
use url::Url;

use super::{Definition, LENGTHS, Secrets, placeholder};

impl Definition {
    pub(super) fn is_http_login(&self) -> bool {
        self.name.starts_with("HTTP_LOGIN")
    }
}

impl Secrets {
    pub fn has_http_login(&self) -> bool {
        self.definitions().any(Definition::is_http_login)
    }

    /// The user name and password for a prompt of `origin`, if the user gave any for that very host.
    ///
    /// Nobody is asked before they are sent, so unlike other secrets they do not go to a subdomain.
    pub async fn http_login(&self, origin: &str) -> Result<Option<(String, String)>, String> {
        let Ok(url) = Url::parse(origin) else { return Ok(None) };
        let is_for_host = |definition: &&Definition| {
            definition.sites.iter().any(|site| site.covers(&url) && url.host_str() == Some(&site.host))
        };
        let Some(Definition { name, .. }) = self.definitions().filter(|it| it.is_http_login()).find(is_for_host) else {
            return Ok(None);
        };
        let value = self.value(name, origin).await?.unwrap_or_default();
        let (user, password) =
            value.split_once(':').ok_or_else(|| format!("{} must have the form user:password.", placeholder(name)))?;
        // A page may show the password alone, or the header that it came in.
        for form in [password, &BASE64_STANDARD.encode(&value)] {
            if LENGTHS.contains(&form.chars().count()) {
                self.mask_from_now(name, form);
            }
        }
        Ok(Some((user.into(), password.into())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{protocol::SitePattern, secrets::Source};

    fn secrets(name: &str, value: &str) -> Secrets {
        let source = Source::Variable { name: name.into(), value: Some(value.into()) };
        let sites = vec![SitePattern::parse("wiki.example").unwrap()];
        Secrets::new(vec![Definition { name: name.into(), sites, source, totp: false }]).unwrap()
    }

    #[tokio::test]
    async fn a_login_goes_only_to_its_own_host_over_https() {
        let secrets = secrets("HTTP_LOGIN", "kim:heron:4471");
        assert_eq!(secrets.http_login("https://wiki.example").await, Ok(Some(("kim".into(), "heron:4471".into()))));
        for other in ["https://files.wiki.example", "https://other.example"] {
            assert_eq!(secrets.http_login(other).await, Ok(None));
        }
        assert!(secrets.http_login("http://wiki.example").await.unwrap_err().contains("plain http"));
    }

    #[tokio::test]
    async fn another_secret_answers_no_prompt() {
        assert_eq!(secrets("PASSWORD", "kim:heron-4471").http_login("https://wiki.example").await, Ok(None));
    }
}
