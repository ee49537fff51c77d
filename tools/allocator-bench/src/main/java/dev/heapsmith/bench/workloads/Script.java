package dev.heapsmith.bench.workloads;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Random slots and sizes, drawn beforehand, and too many for a branch predictor to learn. */
public final class Script {
  static final int LENGTH = 1 << 18;

  private final int[] slots;
  private final int[] sizes;

  Script(int slotCount, ToIntFunction<RandomGenerator> size, long seed) {
    RandomGenerator random = new SplittableRandom(seed);
    slots =
        random.ints(Math.max(LENGTH, Integer.highestOneBit(slotCount) * 2), 0, slotCount).toArray();
    sizes = IntStream.generate(() -> size.applyAsInt(random)).limit(slots.length).toArray();
  }

  static int logUniform(RandomGenerator random) {
    return logUniform(random, 16, 1024);
  }

  /** Draws a size so that each doubling between the bounds is as likely as the next. */
  public static int logUniform(RandomGenerator random, int least, int most) {
    return (int) (least * Math.pow((double) most / least, random.nextDouble()));
  }

  /** Reads lines of {@code size,frequency} under a heading. */
  static ToIntFunction<RandomGenerator> histogram(Path csv) {
    NavigableMap<Long, Integer> sizeByRank = new TreeMap<>();
    long total = 0;
    try {
      for (String line : Files.readString(csv).strip().lines().skip(1).toList()) {
        List<String> cells = Splitter.on(',').trimResults().splitToList(line);
        sizeByRank.put(total, Integer.parseInt(cells.getFirst()));
        total += Long.parseLong(cells.getLast());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    long ranks = total;
    return random -> sizeByRank.floorEntry(random.nextLong(ranks)).getValue();
  }

  int slot(int step) {
    return slots[step & (slots.length - 1)];
  }

  int size(int step) {
    return sizes[step & (sizes.length - 1)];
  }
}
