// Follows the timers and requests that an edit started, so that a run does not end before an
// autosave has been sent. `hooks.js` calls it, in the page's own world.

/**
 * @param {() => number} now
 */
function trackAutosave(now) {
  /** A timer that is due later than this after the last edit is not waited for. */
  const MAX_DELAY = 10_000;
  /** A page that saves at intervals up to this is given one more tick after an edit. */
  const MAX_INTERVAL = 5000;
  /** Frameworks start their timers and requests a moment after the event or timer that causes them. */
  const LAG = 100;
  /** A debounce restarts its timer once or twice. A longer chain is polling. */
  const MAX_CHAIN = 3;

  /** Timer ids and requests, each with its place in its chain. @type {Map<unknown, number>} */
  const pending = new Map();
  /** @type {Set<number>} */
  const intervals = new Set();
  let edited = -Infinity, caused = -Infinity, depth = 0;

  for (const type of ['beforeinput', 'input', 'change']) {
    addEventListener(type, () => {
      edited = caused = now();
      depth = 0;
      intervals.forEach(id => pending.set(id, 0));
    }, true);
  }
  const follows = () => now() - caused < LAG && depth <= MAX_CHAIN;

  return {
    /** @type {(id: number, delay: number, repeats: boolean) => void} */
    timerSet(id, delay, repeats) {
      if (repeats && delay <= MAX_INTERVAL) intervals.add(id);
      if (follows() && depth < MAX_CHAIN && now() + delay - edited <= MAX_DELAY + LAG) pending.set(id, depth);
    },
    /** @param {number} id */
    timerFired(id) {
      const place = pending.get(id);
      if (place === undefined) return;
      pending.delete(id);
      caused = now();
      depth = place + 1;
    },
    /** @param {number} id */
    timerCleared(id) {
      pending.delete(id);
      intervals.delete(id);
    },
    /** @returns {() => void} To be called when the request ends. */
    requestStarted() {
      const request = {};
      if (follows()) pending.set(request, depth);
      return () => { pending.delete(request); };
    },
    isPending: () => pending.size > 0 || (depth > 0 && follows()),
  };
}
