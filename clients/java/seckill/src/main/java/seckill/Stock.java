package seckill;

/** What a listing shows of a sale. {@code available} leaves out the units kept for the waiting list. */
public record Stock(SaleInfo.State state, long available) {
  static Stock of(Reply pair) {
    return new Stock(pair.at(0).constant(SaleInfo.State.class), pair.at(1).number());
  }
}
