package seckill;

import org.jspecify.annotations.Nullable;

/**
 * One seat or code.
 *
 * @param name null for a code that was never sold
 * @param order the order that has it
 */
public record Unit(@Nullable String name, State state, @Nullable String order) {
  /** Whether a unit can be bought, or why not. */
  public enum State { FREE, HELD, SOLD, LOST }

  static Unit of(Reply row) {
    return new Unit(row.at(0).orNull(Reply::text), row.at(1).constant(State.class), row.at(2).orNull(Reply::text));
  }
}
