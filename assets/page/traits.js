// Runs in the page's own world, beside `hooks.js`. It knows which elements listen to the wheel, and what a custom
// element has told the browser of itself through its internals, which attributes could have said as well.

/**
 * @param {string} channel The prefix of the event names that the isolated world uses.
 */
function installTraits(channel) {
  const { apply } = Reflect, { keys } = Object;
  const { addEventListener, dispatchEvent } = EventTarget.prototype, { preventDefault } = Event.prototype;
  const { CustomEvent, Element, Proxy, performance } = window;
  const PROPERTIES = ['role', 'ariaLabel', 'ariaChecked', 'ariaPressed', 'ariaSelected', 'ariaExpanded', 'ariaDisabled',
    'ariaValueNow', 'ariaValueMin', 'ariaValueMax', 'ariaValueText'];
  /** @param {Event} event */
  const answerYes = event => apply(preventDefault, event, []);

  EventTarget.prototype.addEventListener = new Proxy(addEventListener, {
    apply(original, self, args) {
      // React's root listens to everything, for the sake of the handlers among its elements' props.
      if ((args[0] === 'wheel' || args[0] === 'mousewheel') && self instanceof Element && !keys(self).some(key => key.startsWith('_reactListening'))) {
        apply(addEventListener, self, [channel + 'wheel', answerYes]);
      }
      return apply(original, self, args);
    },
  });
  apply(addEventListener, window, [channel + 'wheel', (/** @type {Event} */ event) => {
    const target = /** @type {any} */ (event.target), props = keys(target).find(key => key.startsWith('__reactProps'));
    if (target.onwheel || target.onmousewheel || (props && target[props].onWheel)) answerYes(event);
  }, true]);

  HTMLElement.prototype.attachInternals = new Proxy(HTMLElement.prototype.attachInternals, {
    apply(original, self, args) {
      const internals = apply(original, self, args);
      apply(addEventListener, self, [channel + 'internals', (/** @type {Event} */ event) => {
        let detail = '';
        for (const name of self.constructor.formAssociated ? [...PROPERTIES, 'validationMessage'] : PROPERTIES) {
          if (internals[name]) detail += `${name}=${internals[name]}\0`;
        }
        apply(dispatchEvent, performance, [new CustomEvent(channel + 'internals', { detail })]);
        answerYes(event);
      }]);
      return internals;
    },
  });
}
