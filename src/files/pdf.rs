//! The text of a PDF, page by page.

const MAX_TEXT: usize = 1 << 20;
const BROKEN: &str = "the PDF is broken, or in a form that cannot be read";

pub fn text_of(bytes: &[u8]) -> Result<String, &'static str> {
    const LOCKED: &str = "the PDF is encrypted and needs a password";
    let encrypted = || bytes.windows(8).any(|window| window == b"/Encrypt");
    let mut document = pdf_extract::Document::load_mem(bytes).map_err(|_| if encrypted() { LOCKED } else { BROKEN })?;
    // Many files are encrypted only to forbid editing, and open with an empty password.
    if document.is_encrypted() && document.decrypt("").is_err() {
        return Err(LOCKED);
    }
    let (mut text, mut any_read, mut any_text) = (String::new(), false, false);
    for number in document.get_pages().into_keys() {
        if text.len() > MAX_TEXT {
            text.truncate(text.floor_char_boundary(MAX_TEXT));
            text += "\n\n(The rest is past the limit of what can be read.)";
            break;
        }
        // One bad page does not cost the others.
        let page = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut page = String::new();
            pdf_extract::output_doc_page(&document, &mut pdf_extract::PlainTextOutput::new(&mut page), number)
                .map(|()| page)
        }));
        let page = page.ok().and_then(Result::ok);
        any_read |= page.is_some();
        any_text |= page.as_ref().is_some_and(|page| !page.trim().is_empty());
        text +=
            &format!("## Page {number}\n\n{}\n\n", page.as_deref().map_or("(This page cannot be read.)", str::trim));
    }
    match (any_read, any_text) {
        (false, _) => Err(BROKEN),
        (_, false) => Err("the PDF has no text; it may be a scan, which look can show"),
        _ => Ok(text),
    }
}
