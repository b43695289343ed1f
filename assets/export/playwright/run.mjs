// A run of webagent-tui as a Playwright script. Save it under a name that ends in .mjs.
//
//   npm install playwright-core
//   node SCRIPT.mjs [--param NAME=VALUE]... [--file PATH]... [--url URL] [--browser PATH] [--browser-arg=ARG]... [--headed]
//
// It prints its result, or stops with status 1. Nothing is asked before an action, and no site is blocked.

// The run begins here.
export const recorded = { url: null, parameters: {}, files: {}, secrets: [], endsOn: null };

export async function steps() {}
// The run ends here.

// What follows is the same in every script.
