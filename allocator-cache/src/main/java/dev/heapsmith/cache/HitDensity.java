package dev.heapsmith.cache;

import java.util.Arrays;

/**
 * Learns which entries are worth keeping, after LHD (Beckmann, Chen and Cidon, NSDI 2018).
 *
 * <p>For each {@link History} it counts the rounds that entries have spent with it, and the reads
 * that have ended them. {@link Ghosts} count too, so it also learns of reads that came too late.
 * From those it estimates an entry's <i>hit density</i>: the reads to expect for each round that it
 * is kept. The entries of the lowest density are evicted.
 *
 * <p>So there is no setting. If reads favour recent entries, this acts as LRU; if popular ones, as
 * LFU; and in a loop that does not fit, it keeps the entries whose turn comes next.
 */
final class HitDensity {
  /** The share of the counts that is left after a round. They halve in about one turnover. */
  private static final double DECAY = 0.97;

  /** Ranking costs as much as passing this many entries, so a tiny cache ranks less often. */
  private static final int LEAST_EXPOSURE = 1024;

  /**
   * By frequency: the reads per round that are assumed beyond those counted, for an entry of one
   * round; an older one gets less in proportion. While nothing is read, as in a scan, this alone
   * decides: entries that have never been read go first, and the oldest of those.
   */
  private static final double[] PRIOR = {1e-6, 0.05, 0.1, 0.15};

  // Since the last ranking. Threads add with no lock, as a lost count only blurs an estimate.
  private final int[] newReads = new int[History.COUNT];
  private final int[] newExposure = new int[History.COUNT];

  private final double[] reads = new double[History.COUNT];
  private final double[] exposure = new double[History.COUNT];
  private long lastRound;
  private volatile byte[] ranks = rank();

  void countRead(int history) {
    newReads[history]++;
  }

  /** Counts a round that an entry or a ghost is about to spend with a history. */
  void countExposure(int history) {
    newExposure[history]++;
  }

  /** Returns the rank of each history. Rank 0 is the first to be evicted. */
  byte[] ranks() {
    return ranks;
  }

  /** Ranks the histories again, when the hand begins a round. */
  synchronized void learn(long round) {
    if (Arrays.stream(newExposure).sum() >= LEAST_EXPOSURE) {
      double kept = Math.pow(DECAY, (double) Math.abs(round - lastRound));
      lastRound = round;
      Arrays.setAll(reads, history -> reads[history] * kept + newReads[history]);
      Arrays.setAll(exposure, history -> exposure[history] * kept + newExposure[history]);
      Arrays.fill(newReads, 0);
      Arrays.fill(newExposure, 0);
      ranks = rank();
    }
  }

  private byte[] rank() {
    double[] densities = new double[History.COUNT];
    for (int frequency = 0; frequency < History.FREQUENCIES; frequency++) {
      estimate(frequency, densities);
    }
    double[] sorted = densities.clone();
    Arrays.sort(sorted);
    byte[] next = new byte[History.COUNT];
    for (int history = 0; history < History.COUNT; history++) {
      next[history] = (byte) Arrays.binarySearch(sorted, densities[history]);
    }
    return next;
  }

  /**
   * Fills in the densities of one frequency. An entry may be kept up to any later age, so its
   * density is that of the best such choice. Age 0 is left out, as the hand ages an entry before it
   * ranks it.
   */
  private void estimate(int frequency, double[] densities) {
    int first = frequency * History.AGES;
    double[] readChance = new double[History.AGES];
    double[] unreadChance = new double[History.AGES];
    for (int age = 1, rounds = 1; age < History.AGES; rounds += History.roundsAt(age++)) {
      // An entry that stays unread for longer than any has been known to must leave in the end.
      double prior =
          (age == History.OLDEST ? PRIOR[0] : PRIOR[frequency])
              / (rounds + History.roundsAt(age) / 2.0);
      readChance[age] = Math.min(1, countedChance(first + age) + prior);
      unreadChance[age] = Math.pow(1 - readChance[age], History.roundsAt(age));
    }
    for (int age = 1; age < History.AGES; age++) {
      double unread = 1;
      double rounds = 0;
      for (int last = age; last < History.AGES; last++) {
        rounds += unread * (1 - unreadChance[last]) / readChance[last];
        unread *= unreadChance[last];
        densities[first + age] = Math.max(densities[first + age], (1 - unread) / rounds);
      }
    }
  }

  /**
   * Returns the reads per round, less their standard error. A few may be false matches of ghosts,
   * and must not make the entries of a scan look better than those in use.
   */
  private double countedChance(int history) {
    return Math.max(0, reads[history] - Math.sqrt(reads[history])) / (exposure[history] + 1);
  }
}
