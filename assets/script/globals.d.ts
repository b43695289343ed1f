// The parameters of the function that `src/script/sandbox/engine.rs` joins these scripts into.

declare function callHost(json: string, line: number | null): string;
/** The JSON of an address's parts, after `part` is set to `value`. Nothing if it is no address. */
declare function parseUrl(address: string, base: string | null, part: string, value: string): string | undefined;
declare function parseQuery(query: string): [string, string][];
declare const seed: number;
/** In milliseconds since 1970. */
declare const startedAt: number;
