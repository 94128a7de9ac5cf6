// Checks the caller's values and turns them into a command's arguments.

import type { NewSettings } from "./types.js";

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

export function moment(name: string, value: Date): string {
  if (!(value instanceof Date)) throw new TypeError(`${name} must be a Date`);
  return integer(name, value.getTime(), 0);
}

/** The names of units, behind their keyword and their count. */
export function nameList(keyword: string, names: readonly string[] | undefined): string[] {
  if (names === undefined) return [];
  if (typeof names === "string") throw new TypeError(`${keyword.toLowerCase()} must be an array of names`);
  return [
    keyword,
    String(names.length),
    ...names.map((name) => sized("a unit's name", text("a unit's name", name), 128)),
  ];
}

export function keyList(keys: readonly string[]): string[] {
  if (typeof keys === "string") throw new TypeError("keys must be an array");
  if (keys.length === 0 || keys.length > 128 || new Set(keys).size < keys.length) {
    throw new RangeError("give 1 to 128 different keys");
  }
  return [...keys];
}

export function settingList(settings: NewSettings, toKey: (name: string) => string): Argument[] {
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
        return [name.toUpperCase(), value === null ? "0" : moment(name, value as Date)];
      case "stream":
        return ["STREAM", value === null || value === "" ? "" : toKey(value as string)];
      case "paused":
        return [value ? "PAUSE" : "RESUME"];
      case "draw":
        return value ? ["DRAW"] : [];
      case "kind":
        if (value !== "seats" && value !== "codes") throw new RangeError('kind must be "seats" or "codes"');
        return [value.toUpperCase()];
      case "period": {
        const { length, from } = value as NonNullable<NewSettings["period"]>;
        return ["PERIOD", integer("a period's length", length, 1), moment("a period's start", from)];
      }
      default:
        throw new TypeError(`a sale has no setting ${JSON.stringify(name)}`);
    }
  });
}
