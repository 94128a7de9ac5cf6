package seckill;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.function.Supplier;

/** What all locks of one {@link Seckill} share. */
final class Locks {
  final Transport transport;
  final Sender sender;
  /** The idle connections for BLOCK. The last one used comes first, so the others need never be opened. */
  final BlockingDeque<Channel> waitingChannels = new LinkedBlockingDeque<>();
  /** What each thread holds through the {@link java.util.concurrent.locks.Lock} interface, oldest first. */
  final ThreadLocal<Map<Set<String>, List<Lease>>> heldByThread = ThreadLocal.withInitial(HashMap::new);
  final Set<Holder> holders = ConcurrentHashMap.newKeySet();
  volatile Transactions transactions = (beforeCommit, afterEnd) -> false;

  /** The leases that belong to each thread. Some may have been closed since. */
  private final ThreadLocal<Set<Lease>> takenByThread = ThreadLocal.withInitial(ConcurrentHashMap::newKeySet);
  /** The leases that each thread has closed, and that stay held until its transaction ends. */
  private final ThreadLocal<Set<Lease>> keptByThread = ThreadLocal.withInitial(ConcurrentHashMap::newKeySet);
  private final Set<Thread> interrupted = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  Locks(Transport transport, Sender sender, int waitingConnections) {
    this.transport = transport;
    this.sender = sender;
    for (int i = 0; i < waitingConnections; i++) {
      waitingChannels.add(Channel.plain(transport));
    }
  }

  void interrupt(Thread thread) {
    if (!thread.isInterrupted()) {
      interrupted.add(thread);
      thread.interrupt();
    }
  }

  /** Once an exception tells the thread of the loss, the library's interrupt would only break its clean-up. */
  void takeBackInterrupt() {
    if (interrupted.remove(Thread.currentThread())) {
      Thread.interrupted();
    }
  }

  /** Notes a lease that the calling thread has just taken. */
  Lease taken(Lease lease) {
    if (lease.belongsToThread()) {
      openLeasesOfThread().add(lease);
      guard(lease);
    }
    return lease;
  }

  void guardTransaction() {
    openLeasesOfThread().forEach(this::guard);
  }

  /** Puts {@code release} off until the calling thread's transaction ends, or gives false if there is none. */
  boolean keepForTransaction(Lease lease, Runnable release) {
    var kept = keptByThread.get();
    return transactions.join(lease.holder::requireNoLoss, () -> {
      kept.remove(lease);
      release.run();
    }) && kept.add(lease);
  }

  /** The holder that keeps these keys only for the calling thread's transaction, which must not wait for itself. */
  Optional<Holder> keptForTransaction(LockTerms wanted) {
    for (var lease : keptByThread.get()) {
      var keys = lease.holder.terms.keys();
      if (Collections.disjoint(keys, wanted.keys()) || lease.holder.hasOpenLease()) {
        continue;
      }
      if (Set.copyOf(keys).equals(Set.copyOf(wanted.keys()))) {
        return Optional.of(lease.holder);
      }
      if (!lease.isShared() || !wanted.isShared()) {
        throw new IllegalStateException(
            "this transaction holds " + keys + " until it ends, so it cannot lock " + wanted.keys());
      }
    }
    return Optional.empty();
  }

  /** Waits until {@code end} for the holders that renew, and then takes their locks from them. */
  void releaseAll(long end) {
    Waits.until(end, renewing().stream().map(holder -> holder.released).toList());
    var left = renewing();
    var unlocks = left.stream().flatMap(holder -> holder.giveUp().stream()).toList();
    // They get a moment to stop before another holder can come in.
    Waits.until(System.nanoTime() + SECONDS.toNanos(1), left.stream().map(holder -> holder.released).toList());
    Waits.until(System.nanoTime() + transport.patienceNanos, unlocks.stream().map(Supplier::get).toList());
  }

  private List<Holder> renewing() {
    return holders.stream().filter(holder -> holder.terms.renews()).toList();
  }

  private Set<Lease> openLeasesOfThread() {
    var leases = takenByThread.get();
    leases.removeIf(lease -> !lease.holder.isOpen(lease));
    return leases;
  }

  private void guard(Lease lease) {
    transactions.join(lease.holder::requireNoLoss, () -> {});
  }
}
