// Checks the caller's values and turns them into a command's arguments.

import type { Settings } from "./types.js";

export type Argument = string | Buffer;

export function text(name: string, value: string): string {
  if (typeof value !== "string") throw new TypeError(`${name} must be a string, not ${typeof value}`);
  return value;
}

export function identifier(name: string, value: string): string {
  // A character takes at most 3 bytes, so most ids need no counting.
  const { length } = text(name, value);
  return length > 0 && length * 3 <= 256 ? value : sized(name, value, 256);
}

export function blob(value: string | Uint8Array): Argument {
  return sized("data", value instanceof Uint8Array ? Buffer.from(value) : text("data", value), 1024);
}

function sized<T extends Argument>(name: string, value: T, most: number): T {
  const size = Buffer.byteLength(value);
  if (size === 0 || size > most) throw new RangeError(`${name} must be 1 to ${most} bytes, not ${size}`);
  return value;
}

export function whole(name: string, value: number, least = Number.MIN_SAFE_INTEGER): number {
  if (!Number.isSafeInteger(value)) throw new TypeError(`${name} must be a whole number, not ${String(value)}`);
  if (value < least) throw new RangeError(`${name} must be at least ${least}, not ${value}`);
  return value;
}

export function integer(name: string, value: number, least?: number): string {
  return String(whole(name, value, least));
}

export function keyList(keys: readonly string[]): string[] {
  if (typeof keys === "string") throw new TypeError("keys must be an array");
  if (keys.length === 0 || keys.length > 128 || new Set(keys).size < keys.length) {
    throw new RangeError("give 1 to 128 different keys");
  }
  return [...keys];
}

export function settingList(settings: Settings, toKey: (name: string) => string): Argument[] {
  return Object.entries(settings).flatMap(([name, value]: [string, unknown]) => {
    if (value === undefined) return [];
    switch (name) {
      case "limit":
      case "maxqueue":
      case "hold":
      case "retain":
      case "late":
        return [name.toUpperCase(), integer(name, (value ?? 0) as number, 0)];
      case "start":
      case "end":
        if (value !== null && !(value instanceof Date)) throw new TypeError(`${name} must be a Date`);
        return [name.toUpperCase(), integer(name, value?.getTime() ?? 0, 0)];
      case "stream":
        return ["STREAM", value === null || value === "" ? "" : toKey(value as string)];
      case "paused":
        return [value ? "PAUSE" : "RESUME"];
      case "draw":
        return value ? ["DRAW"] : [];
      default:
        throw new TypeError(`a sale has no setting ${JSON.stringify(name)}`);
    }
  });
}
