// Time, timers and chance. After a rewind each gives what it gave before, so that the script takes the same path.

const MAX_TIMER_MILLIS = 600_000;
const CLOCK_READS_PER_TICK = 1000;

/** @type {{id: number, due: number, run: () => void}[]} The earliest first. */
let timers = [];
let lastTimerId = 0;
let clockReads = 0;

/** @param {number} millis */
function sleepInHost(millis) {
  try {
    host('sleep', { millis });
  } catch {
    // An item that was stopped has nothing to wait for, and its next call tells it so.
  }
}

/** The clock moves with each call to the runner. A loop that only watches the clock makes such a call now and then. */
function readClock() {
  if (++clockReads % CLOCK_READS_PER_TICK === 0) sleepInHost(1);
  return answeredAt;
}

/** Waits for the earliest timer and runs it. Says whether there was one. */
function runNextTimer() {
  const timer = timers.shift();
  if (!timer) return false;
  if (timer.due > answeredAt) sleepInHost(Math.ceil(timer.due - answeredAt));
  timer.run();
  return true;
}

/**
 * @param {(...values: unknown[]) => void} callback
 * @param {unknown} delay
 * @param {unknown[]} values
 */
function addTimer(callback, delay, ...values) {
  if (typeof callback !== 'function') throw new TypeError('setTimeout takes a function and milliseconds.');
  const millis = Math.max(Number(delay) || 0, 0);
  if (millis > MAX_TIMER_MILLIS) throw new RangeError(`setTimeout waits at most ${MAX_TIMER_MILLIS / 60_000} minutes.`);
  const timer = { id: ++lastTimerId, due: answeredAt + millis, run: () => callback(...values) };
  timers.splice(timers.findLastIndex(other => other.due <= timer.due) + 1, 0, timer);
  return timer.id;
}

let randomState = seed;

/** Mulberry32. */
function nextRandom() {
  randomState = (randomState + 0x6d2b79f5) | 0;
  let bits = Math.imul(randomState ^ (randomState >>> 15), randomState | 1);
  bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
  return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
}

Math.random = nextRandom;
Date.now = readClock;
Date.prototype.constructor = new Proxy(Date, {
  construct: (target, values, newTarget) => Reflect.construct(target, values.length ? values : [readClock()], newTarget),
  apply: target => new target(readClock()).toString(),
});
Object.assign(globalThis, {
  Date: Date.prototype.constructor,
  performance: { now: () => readClock() - startedAt },
  setTimeout: addTimer,
  clearTimeout: (/** @type {unknown} */ id) => void (timers = timers.filter(timer => timer.id !== id)),
});
