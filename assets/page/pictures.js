// Pictures that may hold text, and a key that changes whenever their pixels do.

/** @type {(name: string, width: number, height: number) => boolean} */
const isWorthReading = (name, width, height) =>
  name === 'canvas' ? width >= 60 && height >= 20 : width >= 250 && height >= 60 && width * height >= 30000;

/** @type {OffscreenCanvasRenderingContext2D | null} */
let scratchCanvas = null;

/**
 * Null where the pixels cannot be read here, and only a screenshot can tell.
 * @param {Element} picture
 * @returns {string | null}
 */
function pixelKey(picture) {
  if (picture instanceof HTMLImageElement) return `${picture.complete} ${picture.currentSrc.length} ${picture.currentSrc.slice(-200)}`;
  if (!(picture instanceof HTMLCanvasElement) || picture.width * picture.height > 4e6) return null;
  // At half the size each pixel is the mean of four, so that none goes unnoticed.
  const width = Math.ceil(picture.width / 2), height = Math.ceil(picture.height / 2);
  try {
    // The page's canvas is copied, because asking for its context would fix its kind.
    scratchCanvas ??= new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
    if (!scratchCanvas) return null;
    if (scratchCanvas.canvas.width < width) scratchCanvas.canvas.width = width;
    if (scratchCanvas.canvas.height < height) scratchCanvas.canvas.height = height;
    scratchCanvas.globalCompositeOperation = 'copy';
    scratchCanvas.drawImage(picture, 0, 0, picture.width / 2, picture.height / 2);
    const hash = hashOf(new Int32Array(scratchCanvas.getImageData(0, 0, width, height).data.buffer));
    // WebGL canvases read as blank.
    return hash ? String(hash) : null;
  } catch {
    // A picture from another origin has tainted the copy.
    return scratchCanvas = null;
  }
}

/** @param {Int32Array} pixels */
function hashOf(pixels) {
  let hash = 0;
  for (let index = 0; index < pixels.length; index++) hash = Math.imul(hash ^ (hash >>> 15), 16777619) + pixels[index] | 0;
  return hash;
}
