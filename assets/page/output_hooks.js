// Runs in the page's own world with `hooks.js`, and passes on what the page sends to the clipboard or the printer.
// A page that tampers with it can claim only what it could also do.

/**
 * @param {string} channel
 * @param {(owner: any, name: string, wrapper: (original: Function, self: any, args: any[]) => any) => void} wrap
 * @param {() => () => void} startWork Makes the action wait, until its result is called.
 * @param {() => boolean} isActing
 */
function installOutputHooks(channel, wrap, startWork, isActing) {
  const { apply } = Reflect, { CustomEvent, Event, performance, setTimeout } = window;
  const { addEventListener, dispatchEvent } = EventTarget.prototype, { preventDefault } = Event.prototype, { then } = Promise.prototype;
  /** A window that closes itself after printing stays this long at most, for its PDF to be made. */
  const CLOSE_DELAY = 10000;

  /** @type {(written: Promise<unknown>, text: () => unknown) => Promise<unknown>} */
  function reportOnceWritten(written, text) {
    const done = startWork();
    /** @param {unknown} detail */
    const report = detail => apply(dispatchEvent, performance, [new CustomEvent(channel + 'copied', { detail })]);
    apply(then, apply(then, apply(then, written, [text]), [report]), [done, done]);
    return written;
  }

  // Only a secure page has it.
  const clipboard = window.Clipboard?.prototype ?? {};
  wrap(clipboard, 'writeText', (original, self, args) => reportOnceWritten(apply(original, self, args), () => String(args[0])));
  wrap(clipboard, 'write', (original, self, args) =>
    reportOnceWritten(apply(original, self, args), async () => (await args[0][0].getType('text/plain')).text()));

  let isPrintWanted = false, isPrinting = false;
  /** @type {(() => void) | null} */
  let closeLater = null;
  /** @type {(name: string, listener: (event: Event) => void) => void} */
  const on = (name, listener) => apply(addEventListener, performance, [channel + name, listener]);

  wrap(window, 'print', (original, self, args) => {
    // An input that is no action's is the user's, in a window.
    if (!isActing() && window.event instanceof UIEvent) return void apply(original, self, args);
    // A frame's print is the business of the tab's own document, if the frame can reach that.
    const frame = window.frameElement, owner = frame?.ownerDocument.defaultView ?? window;
    apply(dispatchEvent, owner.performance, [new Event(channel + 'wantprint')]);
    apply(dispatchEvent, frame ?? window, [new Event(channel + 'print', { composed: true })]);
  });
  on('wantprint', () => { isPrintWanted = isPrinting = true; });
  on('takeprint', event => {
    if (isPrintWanted) apply(preventDefault, event, []);
    isPrintWanted = false;
  });
  on('printed', event => {
    isPrinting = false;
    if (closeLater) apply(preventDefault, event, []);
    closeLater?.();
  });
  wrap(window, 'close', (original, self, args) => {
    if (!isPrinting) return apply(original, self, args);
    closeLater = () => apply(original, self, args);
    return void apply(setTimeout, window, [closeLater, CLOSE_DELAY]);
  });
}
