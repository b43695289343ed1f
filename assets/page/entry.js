// What `browser/world.rs` can call.

/**
 * @param {string} prefix The channel that `hooks.js` was given.
 */
function entry(prefix) {
  channel = prefix;
  /** @type {Record<string, (argument: any) => unknown>} */
  const functions = {
    observe, takeHosts, adoptRoot, elementOf, ownOrigin, findTwins, showTwin,
    aim, dropPoint, throughFrame, releaseGuard, scrollOnce, search, showMatch, readMarkdown, pdfBlob,
    typingMethod, focusField, focusedLength, tookTextUnchanged, valueIfDifferent, paste, setValue, sliderValue, typeSecret, watchTyping,
    chooseOption, isOpenList, searchableRevision, findOption, isFileInput, formRequest,
    begin, settle, settleDuringDrag, end, nextFrame, isSaving,
  };
  // One JSON string is transferred much faster than a tree of values. Half a surrogate pair, which
  // `stringify` writes as an escape, would make the reply unreadable.
  /** @param {unknown} value */
  const encode = value => JSON.stringify(value ?? null).replace(/\\(?:\\|ud[89a-f]..)/g, escape => (escape.length > 2 ? '\ufffd' : escape));
  return {
    ...functions,
    /** @type {(name: string, argument: unknown) => string | Promise<string>} */
    call(name, argument) {
      const result = functions[name](argument);
      return result instanceof Promise ? result.then(encode) : encode(result);
    },
  };
}
