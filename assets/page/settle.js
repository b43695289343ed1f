// Waits for what an action started in this frame, and no longer.

/** Animations of these change what is where, or whether it can be seen. Colours do not. */
const MOVING = /^(opacity|visibility|display|transform|translate|scale|rotate|top|left|right|bottom|inset|clip|margin|padding|grid|flex)|width$|height$/i;

/** Some scrolls never say that they ended, such as one that shrinking content caused. */
const SCROLL_SILENCE = 250;
/** When a scroll that has not ended last moved. On a busy machine, a smooth one skips frames. */
let scrollMoved = -Infinity;
addEventListener('scroll', () => { scrollMoved = performance.now(); }, true);
addEventListener('scrollend', () => { scrollMoved = -Infinity; }, true);

/** @param {number} milliseconds */
const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

/** Resolves once the next frame's callbacks have run. A frame out of view draws none. */
function nextFrame() {
  const drawn = new Promise(resolve => requestAnimationFrame(() => scheduler.postTask(() => resolve(null))));
  return Promise.race([drawn, pause(60)]).then(() => null);
}

/** The animations that will end soon and change the page text when they do. */
function endingAnimations() {
  return document.getAnimations().filter(({ playState, effect, currentTime }) => {
    if (playState !== 'running' || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
    if (!(Number(effect.getComputedTiming().endTime) - Number(currentTime) <= 1000)) return false;
    // A ripple or a focus ring holds nothing to read or press.
    const { target } = effect;
    if (!target || !(target.textContent?.trim() || target.querySelector(CONTROL_SELECTOR + ',img,iframe'))) return false;
    return effect.getKeyframes().some(frame => Object.keys(frame).some(property => MOVING.test(property)));
  });
}

/** Starts counting the page's timers and requests, for an action that does not aim at an element. */
function begin() {
  watchEffects();
  askHooks(performance, 'begin');
}

/**
 * @param {{max: number}} limit In milliseconds.
 * @returns {Promise<{intercepted: string | null, waiting: boolean}>}
 */
async function settle({ max }) {
  const problem = releaseGuard(), stop = new AbortController(), { signal } = stop;
  let late = false, scrolled = false, wake = () => {};
  const deadline = pause(max).then(() => { late = true; });
  performance.addEventListener(channel + 'idle', () => wake(), { signal });
  addEventListener('scroll', () => { scrolled = true; }, { capture: true, signal });
  watchEffects();
  askHooks(performance, 'extend');
  // A new page's style sheets are indexed while it waits, and so need not be when it is observed.
  if (askHooks(performance, 'busy')) readyRuleIndex();
  while (!late) {
    scrolled = false;
    await nextFrame();
    const animations = endingAnimations();
    if (askHooks(performance, 'busy')) await Promise.race([new Promise(resolve => { wake = () => resolve(null); }), deadline]);
    else if (animations.length) await Promise.race([Promise.allSettled(animations.map(each => each.finished)), deadline]);
    else if (!scrolled && performance.now() - scrollMoved > SCROLL_SILENCE) break;
  }
  stop.abort();
  flushEffects();
  return { intercepted: problem, waiting: late && askHooks(performance, 'busy') };
}

/** Lets the page catch up in the middle of a drag. */
async function settleDuringDrag() {
  const problem = intercepted;
  await settle({ max: 500 });
  intercepted = problem;
}

/** Stops counting, so that the page's own work from now on is known as its own. */
function end() {
  askHooks(performance, 'end');
}

/** Whether a timer or a request that an edit started has yet to end. */
function isSaving() {
  return askHooks(performance, 'saving');
}

expose({ begin, settle, settleDuringDrag, end, nextFrame, isSaving });
