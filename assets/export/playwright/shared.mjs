// webagent-tui's own JavaScript, so that elements have the names and scripts the meaning that they had in the run.
/* global installHooks, installTraits, entry, expose, elementOf, revisionOf, rowOf */

/** Runs in each document before the page does. The page scripts must declare none of its names. */
export function installInPage(sharedPrefix) {
  // The hooks count the page's timers, and must not count ours.
  // eslint-disable-next-line no-unused-vars
  const { setTimeout, requestAnimationFrame } = window;
  const install = () => {
    // The page scripts go here.
    const worldNumber = Math.random();
    expose({ world: () => worldNumber, refTo: number => ({ number, revision: revisionOf(elementOf(number), rowOf(elementOf(number))) }) });
    return entry(sharedPrefix);
  };
  let installed;
  Object.defineProperty(window, sharedPrefix, { value: () => installed ??= install() });
  // The hooks go here.
  installHooks(sharedPrefix);
  installTraits(sharedPrefix);
}

/** The source of a function that sets up a script's globals. */
export const PRELUDE = `The prelude goes here.`;
