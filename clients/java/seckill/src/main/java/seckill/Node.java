package seckill;

/** The address of a cluster's node. */
record Node(String host, int port) {
  /** The one server of a client that is not a cluster's, wherever it is now. */
  static final Node PRIMARY = new Node("", 0);

  @Override
  public String toString() {
    return equals(PRIMARY) ? "primary" : host + ":" + port;
  }
}
