package seckill.bench;

/** What the benchmark's driver reads. */
final class Samples {
  private Samples() {}

  static void printRound(String way, Crowd.Round round) {
    System.out.println(way + "\tp99_ms\t" + round.nanos().getValueAtPercentile(99) / 1e6);
    System.out.println(way + "\tper_second\t" + round.turns() / round.seconds());
  }

  /** Ends the run if a way did not do its work. */
  static void check(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalStateException(otherwise);
    }
  }
}
