package dev.heapsmith.testkit;

import static dev.heapsmith.core.source.Posix.PAGE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.Heap;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/**
 * A seeded program of the kind that makes allocators hoard. It runs in phases, each with its own
 * sizes, threads and habit, and a few blocks of each may outlive it.
 */
public final class MemoryPattern {
  private static final int PHASES = 8;
  private static final long PHASE_BYTES = 24 << 20;
  private static final int MOST_BLOCKS = 30_000;

  /**
   * The most that a run held.
   *
   * @param pinnedBytes the system's pages under live blocks, which nothing could give back
   */
  public record Peaks(long residentBytes, long pinnedBytes) {}

  private enum Habit {
    /** Allocates, and later frees. */
    BATCH,
    /** Replaces blocks at random. */
    CHURN,
    /** Doubles each block, from an eighth of its size. */
    GROW,
    /** Lengthens each block a little, again and again. */
    CREEP
  }

  private record Phase(Habit habit, long smallest, long largest, int threads, long seed) {
    long size(Random random) {
      return (long) (smallest * Math.pow((double) largest / smallest, random.nextDouble()));
    }
  }

  private record Block(long address, long size) {}

  private final Heap heap;
  private final long largestBlock;
  private final List<Block> survivors = new ArrayList<>();
  private Peaks peaks = new Peaks(0, 0);

  private MemoryPattern(Heap heap, long largestBlock) {
    this.heap = heap;
    this.largestBlock = largestBlock;
  }

  /** Runs the program of a seed, with blocks of up to a size, and frees them all. */
  public static Peaks run(long seed, Heap heap, long largestBlock) {
    MemoryPattern pattern = new MemoryPattern(heap, largestBlock);
    Random random = new Random(seed * 0x9E3779B97F4A7C15L);
    for (int i = 0; i < PHASES; i++) {
      pattern.runPhase(random);
    }
    pattern.survivors.forEach(block -> heap.free(block.address));
    return pattern.peaks;
  }

  private void runPhase(Random random) {
    long smallest = (long) Math.pow(2, random.nextDouble(6, 18));
    Phase phase =
        new Phase(
            Habit.values()[random.nextInt(Habit.values().length)],
            Math.min(smallest, largestBlock),
            Math.min(smallest << random.nextInt(4), largestBlock),
            1 << (2 * random.nextInt(3)),
            random.nextLong());
    List<List<Block>> byThread =
        Stream.<List<Block>>generate(ArrayList::new).limit(phase.threads).toList();
    Concurrently.run(phase.threads, thread -> work(phase, thread, byThread.get(thread)));
    List<Block> blocks = new ArrayList<>(byThread.stream().flatMap(List::stream).toList());
    measure(
        Stream.concat(blocks.stream(), survivors.stream())
            .mapToLong(Block::address)
            .sorted()
            .toArray());

    Collections.shuffle(blocks, random);
    int kept = random.nextBoolean() ? blocks.size() / random.nextInt(20, 400) : 0;
    survivors.addAll(blocks.subList(0, kept));
    // Other threads free them than allocated them.
    Concurrently.run(
        phase.threads,
        thread -> {
          for (int i = kept + thread; i < blocks.size(); i += phase.threads) {
            heap.free(blocks.get(i).address);
          }
        });
  }

  private void work(Phase phase, int thread, List<Block> blocks) {
    Random random = new Random(phase.seed + thread);
    for (long bytes = 0;
        bytes < PHASE_BYTES / phase.threads && blocks.size() < MOST_BLOCKS / phase.threads; ) {
      long size = phase.size(random);
      bytes += size;
      blocks.add(resized(0, phase.habit == Habit.GROW ? size / 8 : size));
    }
    for (int round = 0; round < 3 && phase.habit != Habit.BATCH; round++) {
      for (int i = 0; i < blocks.size(); i++) {
        int index = phase.habit == Habit.CHURN ? random.nextInt(blocks.size()) : i;
        blocks.set(index, replace(blocks.get(index), phase, random));
      }
    }
  }

  private Block replace(Block block, Phase phase, Random random) {
    if (phase.habit == Habit.CHURN) {
      heap.free(block.address);
      return resized(0, phase.size(random));
    }
    long growth = phase.habit == Habit.GROW ? block.size : 1 + block.size / 32;
    return resized(block.address, Math.min(block.size + growth, largestBlock));
  }

  /** Reallocates, and writes to each page. */
  private Block resized(long address, long size) {
    MemorySegment memory = heap.segment(heap.realloc(address, size));
    for (long offset = 0; offset < size; offset += PAGE) {
      memory.set(JAVA_BYTE, offset, (byte) 1);
    }
    return new Block(memory.address(), size);
  }

  private void measure(long[] byAddress) {
    long pages = 0;
    long lastCounted = -1;
    for (long block : byAddress) {
      long last = (block + heap.sizeOf(block) - 1) / PAGE;
      pages += last - Math.max(lastCounted, block / PAGE - 1);
      lastCounted = last;
    }
    peaks =
        new Peaks(
            Math.max(peaks.residentBytes, heap.stats().residentBytes()),
            Math.max(peaks.pinnedBytes, pages * PAGE));
  }
}
