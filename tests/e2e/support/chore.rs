//! A small chore for a script: the same form, sent once for each of four items.

use serde_json::json;

use super::{Model, Site, call, done};

pub struct Chore {
    pub site: Site,
    pub code: String,
}

impl Chore {
    pub fn new() -> Self {
        let form = r#"<title>Price</title><form method="post" action="/saved.html">
            <label>Price <input name="price" value="10" oninput="form.action = '/report?v=' + value"></label>
            <button>Save</button></form>"#;
        let site = Site::with(&[("price.html", form)]);
        let code = format!(
            r#"await each(["11", "12", "13", "14"], async price => {{
  await page.goto("{}");
  await page.getByLabel("Price").fill(price);
  await page.getByRole("button", {{ name: "Save" }}).click();
}});
log("all through");"#,
            site.url("price.html")
        );
        Self { site, code }
    }

    pub fn url(&self) -> String {
        self.site.url("price.html")
    }

    /// A model that runs the script and is then done.
    pub fn model(&self) -> Model {
        Model::replying([call("script", json!({"code": self.code, "why": "raise the prices"})), done("Raised.")])
    }
}
