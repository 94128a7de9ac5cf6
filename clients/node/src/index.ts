/// <reference lib="esnext.disposable" preserve="true" />

export * from "./errors.js";
export type { Lease } from "./locks.js";
export type { Cart, Counter, Sale } from "./sales.js";
export { Seckill } from "./seckill.js";
export type { Client } from "./clients/servers.js";
export type * from "./types.js";
