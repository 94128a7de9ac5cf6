/** Bounds how many waiters have a connection, and gives the connections out first come first served. */
export class Places {
  #free: number;
  readonly #queue = new Set<() => void>();

  constructor(count: number) {
    this.#free = count;
  }

  /** Runs `work` when there is a place, unless `signal` aborts first. */
  async use(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    if (!(await this.#take(signal))) return;
    try {
      await work();
    } finally {
      const [next] = this.#queue;
      if (next) next();
      else this.#free++;
    }
  }

  #take(signal: AbortSignal): boolean | Promise<boolean> {
    if (signal.aborted) return false;
    if (this.#free > 0) {
      this.#free--;
      return true;
    }
    return new Promise((resolve) => {
      const leave = (): void => {
        this.#queue.delete(leave);
        signal.removeEventListener("abort", leave);
        resolve(!signal.aborted);
      };
      this.#queue.add(leave);
      signal.addEventListener("abort", leave);
    });
  }
}
