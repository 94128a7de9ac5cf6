package seckill.bench;

import java.sql.SQLException;

/** The sections that need Java clients. Each sample is a line of output: way, metric and value. */
public final class Main {
  private Main() {}

  /** Takes {@code SECTION PORT ROUNDS MS}. */
  public static void main(String[] args) throws InterruptedException, SQLException {
    int rounds = Integer.parseInt(args[2]);
    int roundMs = Integer.parseInt(args[3]);
    try (Crowd crowd = new Crowd(Integer.parseInt(args[1]))) {
      switch (args[0]) {
        case "sale" -> new Sale(crowd).measure(rounds, roundMs);
        case "locks" -> new Locks(crowd).measure(rounds, roundMs);
        default -> throw new IllegalArgumentException("no section is named " + args[0]);
      }
    }
  }
}
