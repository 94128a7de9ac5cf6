package seckill;

/** What becomes of the units that a refund or an amendment gives back. */
public enum Returned {
  /** They go back on sale. */
  RESTOCKED,
  /** They are lost or broken, and are not sold again. */
  LOST;

  Request addTo(Request request) {
    return request.flag("NORESTOCK", this == LOST);
  }
}
