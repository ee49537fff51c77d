package dev.heapsmith.core.monitor;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.core.sync.Headroom;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Samples allocations. Each block is chosen by itself, with a chance of {@code 1 - exp(-size /
 * interval)}, and counts for one over that chance. So the estimates have no bias towards any size
 * or rhythm.
 */
public final class Profiler {
  private static final int MAX_FRAMES = 64;
  private static final int FILTER_BITS = 14;

  /**
   * Of the stacks that hold nothing, this many are kept. The totals of the others share one empty
   * stack.
   */
  private static final int MOST_IDLE_STACKS = 1024;

  /** The sums of one stack. */
  private static final class Tally {
    final List<StackTraceElement> stack;
    int liveSamples;
    double liveBytes;
    double liveBlocks;
    double totalBytes;

    Tally(List<StackTraceElement> stack) {
      this.stack = stack;
    }
  }

  private record Sample(Tally tally, long size, double blocks) {}

  @GuardedBy("this")
  private Map<List<StackTraceElement>, Tally> tallies = new HashMap<>();

  @GuardedBy("this")
  private Map<Long, Sample> live = new HashMap<>();

  /** Counts the live samples by a hash of their address, so that most frees take no lock. */
  private volatile int @Nullable [] filter;

  private volatile long interval;
  private volatile String heapName = "";

  public synchronized void configure(HeapConfig config) {
    heapName = config.name();
    interval = config.profileInterval();
    dropIdleStacks();
  }

  @GuardedBy("this")
  private void dropIdleStacks() {
    if (interval == 0 && live.isEmpty() && filter != null) {
      tallies = new HashMap<>();
      live = new HashMap<>();
      filter = null;
    } else if (tallies.size() > 2 * (live.size() + MOST_IDLE_STACKS)) {
      Tally others = tallies.computeIfAbsent(List.of(), Tally::new);
      List<Tally> dropped =
          tallies.values().stream()
              .filter(tally -> tally.liveSamples == 0 && tally != others)
              .sorted(Comparator.comparingDouble(tally -> -tally.totalBytes))
              .skip(MOST_IDLE_STACKS)
              .toList();
      for (Tally tally : dropped) {
        others.totalBytes += tally.totalBytes;
        tallies.remove(tally.stack);
      }
    }
  }

  /** Returns how many blocks of one size to pass over before the next sample. */
  public long blocksToSkip(long size) {
    long mean = interval;
    return mean == 0
        ? Long.MAX_VALUE
        : (long) (ThreadLocalRandom.current().nextExponential() * mean / size);
  }

  /**
   * Samples a new block that was not counted towards {@link #blocksToSkip}, if it is chosen.
   * Returns whether it was.
   */
  public boolean offer(long address, long size) {
    boolean chosen = interval != 0 && blocksToSkip(size) == 0;
    if (chosen) {
      sample(address, size);
    }
    return chosen;
  }

  /** Records a new block that was chosen, with the calling thread's stack. */
  public void sample(long address, long size) {
    long mean = interval;
    if (mean != 0) {
      Headroom.ensure();
      double blocks = -1 / Math.expm1(-(double) size / mean);
      add(CallSite.capture(MAX_FRAMES).stack(), address, size, blocks);
      HeapEvents.allocationSampled(heapName, size, Math.round(size * blocks));
    }
  }

  private synchronized void add(
      List<StackTraceElement> stack, long address, long size, double blocks) {
    forget(address);
    int[] counts = filter != null ? filter : new int[1 << FILTER_BITS];
    filter = counts;
    Tally tally = tallies.computeIfAbsent(stack, Tally::new);
    tally.liveSamples++;
    live.put(address, new Sample(tally, size, blocks));
    counts[hash(address)]++;
    tally.liveBytes += size * blocks;
    tally.liveBlocks += blocks;
    tally.totalBytes += size * blocks;
  }

  /** Takes note of a block that is about to be freed. */
  public void forget(long address) {
    int[] counts = filter;
    if (counts != null && counts[hash(address)] != 0) {
      remove(address, counts);
    }
  }

  /** Lets a block's sample, if it has one, follow it. Returns whether it has. */
  public boolean follow(long address, long target) {
    int[] counts = filter;
    if (counts == null || counts[hash(address)] == 0) {
      return false;
    }
    synchronized (this) {
      Sample sample = live.remove(address);
      if (sample != null) {
        counts[hash(address)]--;
        live.put(target, sample);
        counts[hash(target)]++;
      }
      return sample != null;
    }
  }

  private synchronized void remove(long address, int[] counts) {
    Sample sample = live.remove(address);
    if (sample != null) {
      counts[hash(address)]--;
      sample.tally.liveBytes -= sample.size * sample.blocks;
      sample.tally.liveBlocks -= sample.blocks;
      sample.tally.liveSamples--;
      dropIdleStacks();
    }
  }

  private static int hash(long address) {
    return (int) ((address * 0x9E3779B97F4A7C15L) >>> -FILTER_BITS);
  }

  public synchronized HeapProfile profile() {
    List<HeapProfile.Site> sites = new ArrayList<>();
    tallies.forEach(
        (stack, tally) ->
            sites.add(
                new HeapProfile.Site(
                    stack,
                    Math.round(tally.liveBytes),
                    Math.round(tally.liveBlocks),
                    Math.round(tally.totalBytes))));
    sites.sort(
        Comparator.comparingLong(HeapProfile.Site::liveBytes)
            .thenComparingLong(HeapProfile.Site::totalBytes)
            .reversed());
    return new HeapProfile(heapName, List.copyOf(sites));
  }
}
