// Tells a tick from a cross by its outline, for icons whose markup has no word for them.

/** An icon is probed at this many points each way. */
const PROBES = 13, FRAMED_PROBES = 29;
/** How far from the middle of a circle or a square its sign is looked for, as a share of its size. */
const FRAMED_RADIUS = 0.37;
/** How far from its strokes a sign's ink may lie, as a share of its size. In a frame it is smaller, and its strokes as thick. */
const STROKE_REACH = 0.18, FRAMED_STROKE_REACH = 0.21;
const MAX_KNOWN_SHAPES = 500;
/** Each sign's strokes as x1, y1, x2, y2 in a box of size 1, and how many times wider than tall it may be. */
const SIGNS = [
  { name: 'cross', widest: 1.2, strokes: [[0, 0, 1, 1], [0, 1, 1, 0]] },
  { name: 'tick', widest: 1.7, strokes: [[0, 0.55, 0.35, 0.95], [0.35, 0.95, 1, 0]] },
];

/** The sign that each markup draws. @type {Map<string, string>} */
const knownShapes = new Map();

/**
 * `tick`, `cross`, or nothing for any other drawing.
 * @type {(icon: Element, style: CSSStyleDeclaration) => string}
 */
function signDrawnBy(icon, style) {
  if (icon.localName !== 'svg' || icon.childElementCount > 3) return '';
  const markup = icon.innerHTML;
  if (markup.length > 1000 || markup.includes('transform')) return '';
  if (knownShapes.size > MAX_KNOWN_SHAPES) knownShapes.clear();
  if (!knownShapes.has(markup)) knownShapes.set(markup, probeSign(icon));
  const sign = knownShapes.get(markup) ?? '';
  // A cross that is turned is a plus.
  return sign && style.rotate === 'none' && !new DOMMatrix(style.transform).b ? sign : '';
}

/** @param {Element} icon */
function probeSign(icon) {
  const parts = [...icon.querySelectorAll('*')].filter(part => part instanceof SVGGeometryElement && !part.closest('defs,clipPath,mask')).map(part => {
    const shape = /** @type {SVGGeometryElement} */ (part), { fill, stroke, opacity, fillOpacity } = getComputedStyle(shape);
    return { shape, box: shape.getBBox(), fill: fill === 'none' ? '' : fill + opacity + fillOpacity, stroke: stroke === 'none' ? '' : stroke + opacity };
  }).filter(part => part.fill || part.stroke).reverse();
  const left = Math.min(...parts.map(({ box }) => box.x)), width = Math.max(...parts.map(({ box }) => box.x + box.width)) - left;
  const top = Math.min(...parts.map(({ box }) => box.y)), height = Math.max(...parts.map(({ box }) => box.y + box.height)) - top;
  if (!(width > 0 && width > height * 0.8)) return '';
  /** The uppermost paint, or nothing. @param {Point} at */
  const paintAt = at => {
    const point = new DOMPoint(left + at.x * width, top + at.y * height);
    for (const { shape, fill, stroke } of parts) {
      if (stroke && shape.isPointInStroke(point)) return stroke;
      if (fill && shape.isPointInFill(point)) return fill;
    }
    return '';
  };
  // Most icons are ruled out by the middle of their top or their left edge.
  if (paintAt({ x: 0.5, y: 0.02 })) return width < height * 1.1 ? framedSign(paintAt) : '';
  return paintAt({ x: 0.02, y: 0.25 }) ? '' : signOf(pointsOfGrid(PROBES).filter(paintAt), width / height, STROKE_REACH);
}

/** So many points each way, over a box of size 1. @param {number} count */
const pointsOfGrid = count => Array.from({ length: count ** 2 }, (_, at) => ({ x: at % count / (count - 1), y: Math.floor(at / count) / (count - 1) }));

/**
 * The sign inside a circle or a square, whether it is drawn in an outline or cut out of a solid one.
 * @param {(at: Point) => string} paintAt
 */
function framedSign(paintAt) {
  const ground = paintAt({ x: 0.5, y: 0.17 }), hasEdge = [[0.02, 0.5], [0.98, 0.5], [0.5, 0.98]].every(([x, y]) => paintAt({ x, y }));
  // Both signs keep clear of the frame below and to the left, and pass through the middle.
  if (!hasEdge || paintAt({ x: 0.5, y: 0.84 }) !== ground || paintAt({ x: 0.2, y: 0.35 }) !== ground) return '';
  if ([0.5, 0.55, 0.6, 0.65].every(y => paintAt({ x: 0.5, y }) === ground)) return '';
  const ink = pointsOfGrid(FRAMED_PROBES).filter(at => Math.hypot(at.x - 0.5, at.y - 0.5) < FRAMED_RADIUS && paintAt(at) !== ground);
  // Five dots on a die, or a per cent sign, lie where a cross would.
  const joined = new Set(ink.slice(0, 1));
  for (const a of joined) for (const b of ink) if (Math.abs(a.x - b.x) + Math.abs(a.y - b.y) < 2.5 / FRAMED_PROBES) joined.add(b);
  if (joined.size < ink.length) return '';
  const xs = ink.map(at => at.x), ys = ink.map(at => at.y), left = Math.min(...xs), top = Math.min(...ys), width = Math.max(...xs) - left, height = Math.max(...ys) - top;
  if (height < 0.15 || width < height * 0.8) return '';
  return signOf(ink.map(({ x, y }) => ({ x: (x - left) / width, y: (y - top) / height })), width / height, FRAMED_STROKE_REACH);
}

/** @type {(ink: Point[], aspect: number, reach: number) => string} `ink` fills a box of size 1. */
function signOf(ink, aspect, reach) {
  /** @param {number[]} stroke */
  const along = ([x1, y1, x2, y2]) => Array.from({ length: PROBES }, (_, at) => ({ x: x1 + (x2 - x1) * at / (PROBES - 1), y: y1 + (y2 - y1) * at / (PROBES - 1) }));
  /** @type {(some: Point[], others: Point[]) => boolean} */
  const liesOn = (some, others) => some.every(a => others.some(b => Math.hypot(a.x - b.x, a.y - b.y) <= reach));
  return SIGNS.find(({ widest, strokes }) => aspect <= widest && liesOn(ink, strokes.flatMap(along)) && liesOn(strokes.flatMap(along), ink))?.name ?? '';
}

/**
 * A name that is the same for drawings of the same outline, so that those of a column can be told apart.
 * @param {Element} icon
 */
function shapeName(icon) {
  const outline = [...icon.querySelectorAll('*')].slice(0, 8).map(part => part.localName + (part.getAttribute('d') ?? part.getAttribute('points') ?? '').slice(0, 500)).join();
  let hash = 0;
  for (let at = 0; at < outline.length; at++) hash = (hash * 31 + outline.charCodeAt(at)) % 17573;
  return `shape ${[1, 26, 676].map(unit => String.fromCharCode(65 + Math.floor(hash / unit) % 26)).join('')}`;
}
