// The text of a field, and selecting a part of it. `browser/edit_part.rs` decides which part.

/**
 * An editor's drawn text nodes, in order.
 * @param {Element} editor
 */
function editorTexts(editor) {
  const walker = document.createTreeWalker(editor, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement?.checkVisibility()) texts.push(/** @type {Text} */ (walker.currentNode));
  }
  return texts;
}

/**
 * All that a field holds, or null if that cannot be told. An editor's paragraphs run together.
 * @param {{number?: number, isNeeded: boolean}} target The focused field if there is no number.
 * @returns {Problem | string | null}
 */
function editableText({ number, isNeeded }) {
  const field = number ? elementOf(number) : focusedElement();
  if (!field) return null;
  if (field.matches(EDITOR_INPUT) && standInOf(field)) return isNeeded ? { problem: 'this editor does not give its text; append, or type all of it' } : null;
  if (maskedFields.has(field) || (hasValue(field) && isSecret(field))) return { problem: 'a secret can only be typed whole' };
  if (hasValue(field)) return field.value;
  return isEditor(field) ? editorTexts(field).map(node => node.data).join('') : null;
}

/**
 * A field as a block of Markdown, if it holds more than the page text shows. Its spaces are no-break ones, as in `pre`.
 * @param {Element} field
 */
function longFieldBlock(field) {
  const value = hasValue(field) && !maskedFields.has(field) && declaredControlType(field, field.localName)?.kind === 'field' ? valueOf(field) : null;
  if (!value || value.length <= MAX_VALUE) return null;
  const fence = '`'.repeat((value.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `\n\n${fence}field\n${value.slice(0, MAX_TEXT).replaceAll(' ', '\u00a0')}\n${fence}\n\n`;
}

/**
 * Selects a range of the focused field's `editableText`, and says whether it could.
 * @param {{from: number, to: number} | null} range Null puts the caret at the end.
 */
async function selectPart(range) {
  const field = focusedElement(), selection = getSelection();
  if (hasValue(field)) {
    // Email and number inputs have no selection.
    if (field.selectionStart === null) return false;
    field.setSelectionRange(range?.from ?? field.value.length, range?.to ?? field.value.length);
    return true;
  }
  if (!field || !selection) return false;
  if (range) {
    /** @type {(offset: number, isEnd: boolean) => [Node, number]} */
    const position = (offset, isEnd) => {
      for (const node of editorTexts(field)) {
        if (offset < node.length + +isEnd) return [node, offset];
        offset -= node.length;
      }
      return [field, field.childNodes.length];
    };
    selection.setBaseAndExtent(...position(range.from, false), ...position(range.to, true));
  } else {
    selection.modify('move', 'forward', 'documentboundary');
  }
  // An editor that keeps its own selection learns of this one from an event.
  await nextFrame();
  return true;
}

expose({ editableText, selectPart });
