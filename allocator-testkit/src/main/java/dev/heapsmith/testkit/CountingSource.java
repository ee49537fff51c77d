package dev.heapsmith.testkit;

import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.source.SystemBacked;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A source for tests, which counts what a heap holds of another source. */
public final class CountingSource implements SystemBacked {
  private final Counted direct;
  private final AtomicLong offered = new AtomicLong();
  private final Set<MemorySegment> lent =
      Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
  private final AtomicLong outstanding = new AtomicLong();
  private final AtomicLong peak = new AtomicLong();
  private final AtomicLong acquisitions = new AtomicLong();
  private final AtomicLong releases = new AtomicLong();
  private volatile Runnable beforeEachCall = () -> {};

  /** Counts the operating system's memory. */
  public CountingSource() {
    this(MemorySources.operatingSystem());
  }

  /** Counts another source's memory. */
  public CountingSource(MemorySource delegate) {
    direct = new Counted(delegate);
  }

  /**
   * Runs an action inside each later {@code acquire}, {@code release}, {@code resize} and {@code
   * purge}.
   */
  public void beforeEachCall(Runnable action) {
    beforeEachCall = action;
  }

  /** Returns the bytes that were acquired and not released. */
  public long outstandingBytes() {
    return outstanding.get();
  }

  /** Returns the highest {@link #outstandingBytes} so far. */
  public long peakBytes() {
    return peak.get();
  }

  /** Returns how often {@code acquire} was called. */
  public long acquisitions() {
    return acquisitions.get();
  }

  /** Returns the bytes of all ranges that {@code purge} was given. */
  public long purgedBytes() {
    return offered.get();
  }

  /** Returns how many chunks came back. */
  public long releases() {
    return releases.get();
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    return direct.acquire(size, alignment);
  }

  @Override
  public void release(MemorySegment chunk) {
    direct.release(chunk);
  }

  @Override
  public @Nullable MemorySegment resize(MemorySegment chunk, long size, long alignment) {
    return direct.resize(chunk, size, alignment);
  }

  @Override
  public boolean purge(MemorySegment range) {
    return direct.purge(range);
  }

  @Override
  public long capacity() {
    return direct.capacity();
  }

  /** For heaps: counts one heap's own memory, so that it behaves as on the default source. */
  @Override
  public MemorySource over(MemorySource addressSpace) {
    MemorySource view = SystemBacked.over(direct.source, addressSpace);
    return view == direct.source ? this : new Counted(view);
  }

  private final class Counted implements MemorySource {
    private final MemorySource source;

    Counted(MemorySource source) {
      this.source = source;
    }

    @Override
    public @Nullable MemorySegment acquire(long size, long alignment) {
      acquisitions.incrementAndGet();
      beforeEachCall.run();
      return countIn(source.acquire(size, alignment));
    }

    private @Nullable MemorySegment countIn(@Nullable MemorySegment chunk) {
      if (chunk != null) {
        lent.add(chunk);
        peak.accumulateAndGet(outstanding.addAndGet(chunk.byteSize()), Math::max);
      }
      return chunk;
    }

    @Override
    public void release(MemorySegment chunk) {
      beforeEachCall.run();
      if (!lent.contains(chunk)) {
        throw new IllegalArgumentException(chunk + " is not a segment that acquire gave");
      }
      source.release(chunk);
      releases.incrementAndGet();
      countOut(chunk);
    }

    private void countOut(MemorySegment chunk) {
      lent.remove(chunk);
      outstanding.addAndGet(-chunk.byteSize());
    }

    @Override
    public @Nullable MemorySegment resize(MemorySegment chunk, long size, long alignment) {
      beforeEachCall.run();
      MemorySegment resized = source.resize(chunk, size, alignment);
      if (resized != null) {
        countOut(chunk);
      }
      return countIn(resized);
    }

    @Override
    public boolean purge(MemorySegment range) {
      beforeEachCall.run();
      offered.addAndGet(range.byteSize());
      return source.purge(range);
    }

    @Override
    public long capacity() {
      return source.capacity();
    }
  }
}
