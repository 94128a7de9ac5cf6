package seckill;

import java.time.Duration;

/** A held lock, for try-with-resources. Any thread may use or close it. */
public final class Lease implements AutoCloseable {
  final Holder holder;
  final Holder.Entry entry;
  private final LockTerms terms;
  private final Thread taker = Thread.currentThread();

  Lease(Holder holder, LockTerms terms, Holder.Entry entry) {
    this.holder = holder;
    this.terms = terms;
    this.entry = entry;
  }

  /** Rises with every grant. Store it beside the data, and refuse writes that carry a lower one. */
  public long fence() {
    return holder.fence;
  }

  /** The random name of this acquisition. */
  public String token() {
    return holder.token;
  }

  /** Whether it is open and can be shown to be held now. It asks no server. Once false, it stays false. */
  public boolean isHeld() {
    return holder.holds(this);
  }

  /**
   * Enters the lock again, with the same fence. It stays held until every lease is closed.
   *
   * @throws LockLostException if it has been lost, even if it is free again
   */
  public Lease reenter() {
    return reenter(terms);
  }

  /**
   * Makes the lease last until at least {@code time} from now, for a lock {@link FencedLock#withoutRenewal}.
   *
   * @throws LockLostException if it has been lost
   */
  public void extend(Duration time) {
    requireOpen();
    holder.extend(Checks.millis("an extension", time, 1));
  }

  /** As {@link #close}, but the last entry of an exclusive lock leaves it taken for {@code time} more. */
  public void closeAndKeep(Duration time) {
    if (isShared() && !time.isZero()) {
      throw new IllegalArgumentException("a shared lock cannot be kept");
    }
    holder.release(this, Checks.millis("a time to keep", time, 0));
  }

  /**
   * Unlocks, also on an interrupted thread. A second call does nothing. Inside a transaction that
   * {@link Seckill#useTransactions} knows of, the lock stays held until the transaction ends.
   *
   * @throws LockLostException if it was not held all the time until now
   */
  @Override
  public void close() {
    holder.release(this, 0);
  }

  Lease reenter(LockTerms inner) {
    requireOpen();
    return holder.reenter(inner);
  }

  boolean isShared() {
    return terms.isShared();
  }

  /** Whether a loss interrupts the thread that took it. */
  boolean belongsToThread() {
    return terms.onLost() == null;
  }

  void tellLost(Locks locks) {
    if (belongsToThread()) {
      locks.interrupt(taker);
    } else {
      locks.transport.workers.execute(() -> terms.onLost().accept(this));
    }
  }

  private void requireOpen() {
    if (!holder.isOpen(this)) {
      throw new IllegalStateException("the lease is closed");
    }
  }
}
