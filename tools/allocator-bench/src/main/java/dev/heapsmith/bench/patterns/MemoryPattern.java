package dev.heapsmith.bench.patterns;

import dev.heapsmith.bench.peers.Slots;
import dev.heapsmith.bench.workloads.Script;
import dev.heapsmith.bench.workloads.Together;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Seeded patterns that any allocator can run. Each leaves its last blocks live. */
public enum MemoryPattern {
  /** 28 batches of up to 64 MiB, each of one size. One block in 200 outlives its batch. */
  SURVIVORS {
    @Override
    public void run(Slots.Factory allocator) {
      int batches = 28;
      int mostBlocks = 1 << 18;
      List<Integer> sizes = new ArrayList<>();
      for (int batch = 0; batch < batches; batch++) {
        sizes.add((int) Math.round(16 * Math.pow(16 * KIB / 16.0, batch / (batches - 1.0))));
      }
      Collections.shuffle(sizes, new Random(1));
      RandomGenerator random = new SplittableRandom(1);
      for (int size : sizes) {
        int count = Math.min(mostBlocks, 64 * MIB / size);
        Slots slots = filled(allocator, count, size);
        IntStream.range(0, count).filter(slot -> random.nextInt(200) != 0).forEach(slots::free);
      }
    }
  },

  /** 16 threads each replace two blocks of 32 KiB to 2 MiB, again and again. */
  THREADS {
    @Override
    public void run(Slots.Factory allocator) {
      int blocks = 2;
      Together.run(
          16,
          seed -> {
            RandomGenerator random = new SplittableRandom(seed);
            Slots slots = allocator.create(blocks);
            for (int step = 0; step < 2000; step++) {
              if (step >= blocks) {
                slots.free(step % blocks);
              }
              allocateAndFill(slots, step % blocks, Script.logUniform(random, 32 * KIB, 2 * MIB));
            }
          });
    }
  },

  /** Blocks of 32 KiB to 16 MiB. Random ones are freed, so that at most 512 MiB are live. */
  LARGE {
    @Override
    public void run(Slots.Factory allocator) {
      RandomGenerator random = new SplittableRandom(1);
      int[] sizes =
          IntStream.generate(() -> Script.logUniform(random, 32 * KIB, 16 * MIB))
              .limit(5000)
              .toArray();
      Slots slots = allocator.create(sizes.length);
      List<Integer> held = new ArrayList<>();
      int liveBytes = 0;
      for (int slot = 0; slot < sizes.length; slot++) {
        liveBytes += sizes[slot];
        while (liveBytes > 512 * MIB) {
          int victim = held.remove(/* index */ random.nextInt(held.size()));
          slots.free(victim);
          liveBytes -= sizes[victim];
        }
        allocateAndFill(slots, slot, sizes[slot]);
        held.add(slot);
      }
    }
  },

  /** 20,000 buffers of 32 KiB, of which only the first 200 bytes are written. */
  SPARSE {
    @Override
    public void run(Slots.Factory allocator) {
      int count = 20_000;
      Slots slots = allocator.create(count);
      for (int slot = 0; slot < count; slot++) {
        slots.allocate(slot, 32 * KIB);
        slots.fill(slot, 200);
      }
    }
  },

  /** 1 GiB of blocks of 1 KiB. All but one in 1,000 are freed, and the allocator is trimmed. */
  TRIMMED {
    @Override
    public void run(Slots.Factory allocator) {
      int count = 1 << 20;
      Slots slots = filled(allocator, count, KIB);
      IntStream.range(0, count).filter(slot -> slot % 1000 != 0).forEach(slots::free);
      slots.trim();
    }
  };

  private static final int KIB = 1 << 10;
  private static final int MIB = 1 << 20;

  public abstract void run(Slots.Factory allocator);

  /** Tells whether what counts is the memory that stays, and not the peak. */
  public boolean isMeasuredAtEnd() {
    return this == TRIMMED;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  private static Slots filled(Slots.Factory allocator, int count, int size) {
    Slots slots = allocator.create(count);
    IntStream.range(0, count).forEach(slot -> allocateAndFill(slots, slot, size));
    return slots;
  }

  private static void allocateAndFill(Slots slots, int slot, int size) {
    slots.allocate(slot, size);
    slots.fill(slot, size);
  }
}
