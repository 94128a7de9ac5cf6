package seckill;

/**
 * A stream's entry that has been fetched.
 *
 * @param count how often it has come, counting this time
 */
record Delivery(String stream, Reply entry, long count) {
  String id() {
    return entry.at(0).text();
  }

  /** Throws {@link IllegalArgumentException} if the entry is not an event. */
  Event event() {
    return Event.of(stream, entry, count);
  }

  /** One that has come before or is no event goes alone, so that it cannot make others fail. */
  boolean canShareBatch() {
    try {
      return event().deliveries() == 1;
    } catch (IllegalArgumentException foreign) {
      return false;
    }
  }
}
