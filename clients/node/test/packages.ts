// The oldest and the newest client of each kind, by their names in package.json. The newest lends its types.

import type { Cluster, Redis } from "ioredis";
import type * as NodeRedis from "redis";

export const PACKAGES = ["redis", "redis-oldest", "ioredis", "ioredis-oldest"];

export function nodeRedis(name: string): Promise<typeof NodeRedis> {
  return import(name) as Promise<typeof NodeRedis>;
}

export async function ioredis(name: string): Promise<{ Redis: typeof Redis; Cluster: typeof Cluster }> {
  const { default: main } = (await import(name)) as { default: typeof Redis & { Cluster: typeof Cluster } };
  return { Redis: main, Cluster: main.Cluster };
}
