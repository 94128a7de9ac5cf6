package seckill.bench;

/** The sections that need Java clients. Each sample is a line of output: way, metric and value. */
public final class Main {
  private Main() {}

  /** Takes {@code sale PORT ROUNDS UNITS BUYERS}, or another section's {@code PORT ROUNDS MS}. */
  public static void main(String[] args) throws InterruptedException {
    int rounds = Integer.parseInt(args[2]);
    try (Crowd crowd = new Crowd(Integer.parseInt(args[1]))) {
      switch (args[0]) {
        case "sale" ->
            new Sale(crowd).measure(rounds, Integer.parseInt(args[3]), Integer.parseInt(args[4]));
        case "contention" -> new Contention(crowd).measure(rounds, Integer.parseInt(args[3]));
        case "kinds" -> new Kinds(crowd).measure(rounds, Integer.parseInt(args[3]));
        default -> throw new IllegalArgumentException("no section is named " + args[0]);
      }
    }
  }
}
