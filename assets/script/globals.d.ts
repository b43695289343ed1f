// The parameters of the function that `src/script/sandbox.rs` joins these scripts into.

declare function callHost(json: string): string;
declare const seed: number;
