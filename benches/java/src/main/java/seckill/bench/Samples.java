package seckill.bench;

import org.HdrHistogram.Histogram;

/** What the benchmark's driver reads. */
final class Samples {
  private Samples() {}

  static void print(String way, String metric, double value) {
    System.out.println(way + "\t" + metric + "\t" + value);
  }

  static void printPercentiles(String way, Histogram nanos) {
    print(way, "p50_ms", nanos.getValueAtPercentile(50) / 1e6);
    print(way, "p99_ms", nanos.getValueAtPercentile(99) / 1e6);
    print(way, "p999_ms", nanos.getValueAtPercentile(99.9) / 1e6);
    print(way, "max_ms", nanos.getMaxValue() / 1e6);
  }

  static void printRound(String way, Crowd.Round round) {
    printPercentiles(way, round.nanos());
    print(way, "per_second", round.turns() / round.seconds());
  }

  /** Ends the run if a way did not do its work. */
  static void check(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalStateException(otherwise);
    }
  }
}
