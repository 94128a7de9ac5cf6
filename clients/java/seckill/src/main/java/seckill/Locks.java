package seckill;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;

/** What all locks of one {@link Seckill} share. */
final class Locks {
  final Transport transport;
  /** Never blocks and carries no purchases, so an unlock or a renewal waits behind neither. */
  final Link link;
  /** The idle connections for BLOCK. The last one used comes first, so the others need never be opened. */
  final BlockingDeque<Link> waitingLinks = new LinkedBlockingDeque<>();
  /** What each thread holds through the {@link java.util.concurrent.locks.Lock} interface, oldest first. */
  final ThreadLocal<Map<Set<String>, List<Lease>>> heldByThread = ThreadLocal.withInitial(HashMap::new);

  Locks(Transport transport, int waitingConnections) {
    this.transport = transport;
    link = new Link(transport);
    for (int i = 0; i < waitingConnections; i++) {
      waitingLinks.add(new Link(transport));
    }
  }
}
