// What `browser/world.rs` can call.

/**
 * @param {string} prefix The channel that `hooks.js` was given.
 */
function entry(prefix) {
  channel = prefix;
  /** @type {Record<string, (argument: any) => unknown>} */
  const functions = {
    observe, takeHosts, adoptRoot, elementOf, aim, dropPoint, throughFrame, releaseGuard, wayToType, focusField, focusedLength,
    shownInstead, setValue, sliderValue, chooseOption, isOpenList, searchableRevision, findOption, isFileInput, scrollOnce, search, showMatch,
    findTwins, showTwin,
    tookPlainly, paste, readMarkdown, pdfBlob, begin, settle, linger, end, nextFrame, ownOrigin, typeSecret, watchTyping,
    formRequest, isSaving,
  };
  // One JSON string crosses much faster than a tree of values. Half a surrogate pair, which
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
