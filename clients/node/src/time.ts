// Timers on the monotonic clock.

// setTimeout fires at once if it is given more than this, which is 24 days.
export const LONGEST_TIMER = 2 ** 31 - 1;

export const NO_REPLY = "no reply in time";

export const now = (): number => performance.now();

export function after(ms: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(Math.max(Math.ceil(ms), 1), LONGEST_TIMER));
}

/** A random time around `ms`, so that callers who failed together do not come back together. */
export const jitter = (ms: number): number => ms * (0.5 + Math.random());

/** Waits until `ms` have passed, `signal` aborts or `work` settles. It never rejects. */
export function pause(ms: number, signal?: AbortSignal, work?: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = after(ms, end);
    signal?.addEventListener("abort", end);
    work?.then(end, end);
    if (signal?.aborted) end();
  });
}

/** Settles as `work` does, unless `ms` pass first. The work itself goes on. */
export function inTime<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = after(ms, () => ms <= LONGEST_TIMER && reject(new Error(NO_REPLY)));
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Settles as `work` does, unless `signal` aborts first. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
    if (signal.aborted) abort();
  });
}
