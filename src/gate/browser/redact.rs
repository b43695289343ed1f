//! Paints over the secrets in a picture of a tab.
//!
//! It reads the browser's own snapshot of the layout, which needs no script of ours in the page and
//! so also covers a document that nobody has observed yet.

use std::{collections::HashMap, io::Cursor};

use chromiumoxide_cdp::cdp::browser_protocol::dom_snapshot::{
    CaptureSnapshotParams, CaptureSnapshotReturns, DocumentSnapshot, Rectangle, StringIndex,
};
use image::{ImageFormat, Rgb};

use super::state::{Shared, Tab};
use crate::{protocol::VIEWPORT, secrets::Secrets};

const MARGIN: f64 = 2.0;

/// Left, top, right and bottom, in the pixels of the viewport.
pub type Region = [f64; 4];

/// Where the tab shows a secret. A frame that shows one is taken whole. `None` if that cannot be told.
pub async fn find(shared: &Shared, tab: &Tab) -> Option<Vec<Region>> {
    let secrets = &shared.settings.secrets;
    // The browser needs a list of styles, and an empty one would be left out of the message.
    let params = CaptureSnapshotParams::new(vec!["display".into()]);
    let snapshot = |session: &str| shared.connection.call(Some(session), params.clone());
    let others: Vec<_> = shared.read(|state| {
        let of_tab = state.sessions.iter().filter(|(session, owner)| **owner == tab.id && **session != tab.session);
        of_tab.map(|(session, _)| session.clone()).collect()
    });
    let in_other_process = futures_util::future::join_all(others.iter().map(|session| snapshot(session)));
    let (main, others) = tokio::join!(snapshot(&tab.session), in_other_process);
    let shows = |snapshot: &CaptureSnapshotReturns, skipped| {
        snapshot.documents.iter().skip(skipped).any(|document| !shown(document, &snapshot.strings, secrets).is_empty())
    };
    let main = main.ok()?;
    let in_frames =
        shows(&main, 1) || others.iter().any(|other| other.as_ref().ok().is_none_or(|other| shows(other, 0)));

    let page = main.documents.first()?;
    let mut boxes = shown(page, &main.strings, secrets);
    if in_frames {
        let names = page.nodes.node_name.as_deref()?;
        let is_frame = |node: &i64| {
            let name = names.get(*node as usize).map(|name| text(&main.strings, name).to_uppercase());
            matches!(name.as_deref(), Some("IFRAME" | "FRAME" | "OBJECT" | "EMBED"))
        };
        let laid_out = page.layout.node_index.iter().zip(&page.layout.bounds);
        boxes.extend(laid_out.filter(|(node, _)| is_frame(node)).map(|(_, bounds)| bounds));
    }
    // The document's own box is the viewport, give or take a scroll bar, in the screen's pixels.
    let scale = 4.0 / (4.0 * page.layout.bounds.first()?.inner().get(2)? / f64::from(VIEWPORT.0)).round().max(1.0);
    let (left, top) = (page.scroll_offset_x.unwrap_or(0.0), page.scroll_offset_y.unwrap_or(0.0));
    let region = |bounds: &Rectangle| {
        let &[x, y, width, height] = bounds.inner().as_slice() else { return None };
        Some([x - left, y - top, x + width - left, y + height - top].map(|side| side * scale))
    };
    boxes.into_iter().map(region).collect()
}

/// The boxes of a document's text and fields that show a secret.
fn shown<'a>(document: &'a DocumentSnapshot, strings: &[String], secrets: &Secrets) -> Vec<&'a Rectangle> {
    let DocumentSnapshot { nodes, layout, .. } = document;
    let texts = layout.text.iter().map(|index| text(strings, index).to_owned()).zip(&layout.bounds);
    let bounds: HashMap<_, _> = layout.node_index.iter().zip(&layout.bounds).collect();
    // A password field draws dots already.
    let is_password = |node: i64| {
        let attributes = nodes.attributes.as_ref().and_then(|all| all.get(node as usize));
        let mut pairs = attributes.into_iter().flat_map(|attributes| attributes.inner().as_chunks().0);
        pairs.any(|[name, value]| text(strings, name) == "type" && text(strings, value) == "password")
    };
    let values = [&nodes.input_value, &nodes.text_value].into_iter().flatten();
    let fields =
        values.flat_map(|values| values.index.iter().zip(&values.value)).filter(|(node, _)| !is_password(**node));
    let fields = fields.filter_map(|(node, value)| Some((text(strings, value).to_owned(), *bounds.get(node)?)));

    let mut found = Vec::new();
    for mut pieces in [texts.collect::<Vec<_>>(), fields.collect()] {
        // A short value shows by itself, but joined to its neighbours it may run on into a word.
        let alone: Vec<_> = pieces.iter().map(|(text, _)| !secrets.find_ranges(text).is_empty()).collect();
        let joined = secrets.mask_pieces(&mut pieces.iter_mut().map(|(text, _)| text).collect::<Vec<_>>());
        let showing = pieces.iter().zip(alone.into_iter().zip(joined)).filter(|(_, (alone, joined))| *alone || *joined);
        found.extend(showing.filter(|((_, bounds), _)| bounds.inner().len() == 4).map(|((_, bounds), _)| *bounds));
    }
    found
}

fn text<'a>(strings: &'a [String], index: &StringIndex) -> &'a str {
    usize::try_from(*index.inner()).ok().and_then(|index| strings.get(index)).map_or("", String::as_str)
}

pub fn paint(picture: &[u8], regions: &[Region]) -> Option<Vec<u8>> {
    let format = image::guess_format(picture).unwrap_or(ImageFormat::Jpeg);
    let mut image = image::load_from_memory(picture).ok()?.into_rgb8();
    let (width, height) = image.dimensions();
    let scale = f64::from(width) / f64::from(VIEWPORT.0);
    let pixels =
        |from: f64, to: f64, most: u32| ((from - MARGIN) * scale) as u32..most.min(((to + MARGIN) * scale) as u32);
    for &[left, top, right, bottom] in regions {
        for y in pixels(top, bottom, height) {
            pixels(left, right, width).for_each(|x| image.put_pixel(x, y, Rgb([64; 3])));
        }
    }
    let mut painted = Cursor::new(Vec::new());
    image.write_to(&mut painted, format).ok()?;
    Some(painted.into_inner())
}
