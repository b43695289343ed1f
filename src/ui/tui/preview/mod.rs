//! The screenshot: what should be shown, and the newest picture that is ready.

mod painter;
mod support;

use ratatui::{
    Frame,
    layout::{Constraint, Position, Rect, Size},
    widgets::Clear,
};
use ratatui_image::Image;

use self::painter::Job;
pub use self::{
    painter::{Painter, Picture},
    support::{Method, Support},
};
use crate::protocol::{self, Action, Jpeg, Observation, VIEWPORT};

/// Half the side of the box drawn around a bare point, in the page's pixels.
const POINT_MARGIN: i32 = 12;

#[derive(Default)]
pub struct Preview {
    /// With none, pictures are off.
    pub method: Option<Method>,
    /// The pane's size, while it is on screen.
    pub room: Option<Size>,
    mark: Option<protocol::Rect>,
    pub picture: Option<Picture>,
    /// The cells that the picture took in the last frame.
    pub place: Rect,
    /// A stored moment's screenshot, or its lack of one, which stands in for the browser's frames.
    still: Option<Option<Jpeg>>,
    source_changed: bool,
}

impl Preview {
    /// A picture of another moment must not pass for this one, so it goes at once.
    pub fn hold(&mut self, still: Option<Option<Jpeg>>) {
        if self.still != still {
            (self.still, self.picture, self.source_changed) = (still, None, true);
        }
    }

    /// Whether the picture must be made again, even from the same frame.
    pub fn take_change_of_source(&mut self) -> bool {
        std::mem::take(&mut self.source_changed)
    }

    /// Outlines what `action` would hit.
    pub fn aim(&mut self, action: Option<&Action>, page: Option<&Observation>) {
        let element = action.and_then(|action| page?.element(action.target()?));
        let corner = |name| Some(action?.args.get(name)?.as_f64()? as i32 - POINT_MARGIN);
        let side = 2 * POINT_MARGIN;
        let point = || Some(protocol::Rect { x: corner("x")?, y: corner("y")?, width: side, height: side });
        self.mark = element.map(|element| element.rect).or_else(point);
    }

    pub fn mark_is_out_of_view(&self) -> bool {
        self.mark.is_some_and(|mark| !in_view(mark))
    }

    /// The picture that should be made of `frame`, if anyone would see it.
    pub fn job(&self, frame: Option<Jpeg>) -> Option<Job> {
        let room = self.room.filter(|room| room.width > 0 && room.height > 0)?;
        let frame = self.still.clone().unwrap_or(frame);
        Some(Job { frame: frame?, method: self.method?, room, mark: self.mark.filter(|mark| in_view(*mark)) })
    }

    /// The part of the page that the cell at `at` shows.
    pub fn patch_at(&self, at: Position) -> Option<protocol::Rect> {
        let along = |cell: u16, cells: u16, pixels: u32| {
            let edge = |cell: u16| (u32::from(cell) * pixels / u32::from(cells)).cast_signed();
            (edge(cell), edge(cell + 1) - edge(cell))
        };
        self.place.contains(at).then(|| {
            let (x, width) = along(at.x - self.place.x, self.place.width, VIEWPORT.0);
            let (y, height) = along(at.y - self.place.y, self.place.height, VIEWPORT.1);
            protocol::Rect { x, y, width, height }
        })
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let centred = |width| area.centered_horizontally(Constraint::Length(width));
        let size = match &self.picture {
            Some(Picture::Cells(cells)) => cells.area.as_size(),
            Some(Picture::Graphics(image)) => image.size(),
            None => return,
        };
        // A picture made for a wider pane is cut, so its cells no longer tell where they are.
        if size.width <= area.width {
            self.place = Rect { height: size.height, ..centred(size.width) };
        }
        match &self.picture {
            Some(Picture::Cells(cells)) => {
                frame.render_widget(Clear, area);
                let place = centred(cells.area.width);
                for at in place.positions() {
                    if let Some(cell) = cells.cell((at.x - place.x, at.y - place.y)) {
                        frame.buffer_mut()[at] = cell.clone();
                    }
                }
            }
            Some(Picture::Graphics(image)) => frame.render_widget(Image::new(image), centred(image.size().width)),
            None => {}
        }
    }
}

fn in_view(mark: protocol::Rect) -> bool {
    let overlaps =
        |start: i32, length: i32, limit: u32| start < limit.cast_signed() && start.saturating_add(length) > 0;
    overlaps(mark.x, mark.width, VIEWPORT.0) && overlaps(mark.y, mark.height, VIEWPORT.1)
}
