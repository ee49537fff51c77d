package dev.heapsmith.bench.peers;

import java.util.concurrent.atomic.AtomicLong;

/** Counts the bytes that are live in an allocator. It is too slow for a timed loop. */
public final class Tally implements Slots.Factory {
  private final Slots.Factory allocator;
  private final AtomicLong live = new AtomicLong();
  private final AtomicLong peak = new AtomicLong();

  public Tally(Slots.Factory allocator) {
    this.allocator = allocator;
  }

  /** Returns a tally that counts requests, and takes no memory for them. */
  public static Tally withoutMemory() {
    return new Tally(count -> new NoSlots());
  }

  public long liveBytes() {
    return live.get();
  }

  public long peakLiveBytes() {
    return peak.get();
  }

  @Override
  public Slots create(int count) {
    return new Counted(allocator.create(count), count);
  }

  private final class Counted implements Slots {
    private final Slots slots;
    private final int[] sizes;

    Counted(Slots slots, int count) {
      this.slots = slots;
      sizes = new int[count];
    }

    @Override
    public void allocate(int slot, int size) {
      slots.allocate(slot, size);
      count(slot, size);
    }

    @Override
    public void allocateZeroed(int slot, int size) {
      slots.allocateZeroed(slot, size);
      count(slot, size);
    }

    @Override
    public void resize(int slot, int size) {
      slots.resize(slot, size);
      count(slot, size);
    }

    @Override
    public void touch(int slot, int offset) {
      slots.touch(slot, offset);
    }

    @Override
    public void free(int slot) {
      slots.free(slot);
      count(slot, 0);
    }

    @Override
    public void trim() {
      slots.trim();
    }

    private void count(int slot, int size) {
      peak.accumulateAndGet(live.addAndGet((long) size - sizes[slot]), Math::max);
      sizes[slot] = size;
    }
  }

  private static final class NoSlots implements Slots {
    @Override
    public void allocate(int slot, int size) {}

    @Override
    public void allocateZeroed(int slot, int size) {}

    @Override
    public void resize(int slot, int size) {}

    @Override
    public void free(int slot) {}
  }
}
