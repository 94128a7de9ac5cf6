// Reads the server's maps, which are flat lists of buffers and numbers.

import type { Order } from "./types.js";

export type Raw = Buffer | string | number | null | Raw[];
type Readers<T> = { [Name in keyof T]?: (raw: Raw) => T[Name] };

export const date = (raw: Raw): Date => new Date(Number(raw));
export const flag = (raw: Raw): boolean => Number(raw) !== 0;
export const bytes = (raw: Raw): Buffer => Buffer.from(raw as Buffer);

/** A field that has no reader is a number or a string. */
export function fromMap<T>(reply: Raw, readers: Readers<T> = {}): T {
  const items = reply as Raw[];
  const fields: [keyof T, unknown][] = [];
  for (let index = 0; index < items.length; index += 2) {
    const name = String(items[index]) as keyof T;
    const raw = items[index + 1] ?? null;
    const read = Object.hasOwn(readers, name) ? readers[name] : undefined;
    if (raw !== null) fields.push([name, read ? read(raw) : Buffer.isBuffer(raw) ? raw.toString() : raw]);
  }
  return Object.fromEntries(fields) as T;
}

export function toOrder(reply: Raw): Order {
  return fromMap<Order>(reply, {
    created: date,
    deadline: date,
    late: date,
    data: bytes,
    units: (raw) => (raw as Raw[]).map(String),
  });
}
