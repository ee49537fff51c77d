package dev.heapsmith.testkit;

import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A source for tests, which counts what a heap holds of another source. */
public final class CountingSource implements MemorySource {
  private final MemorySource delegate;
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
    this.delegate = delegate;
  }

  /** Runs an action inside each later {@code acquire}, {@code release} and {@code purge}. */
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

  /** Returns how many chunks came back. */
  public long releases() {
    return releases.get();
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    acquisitions.incrementAndGet();
    beforeEachCall.run();
    MemorySegment chunk = delegate.acquire(size, alignment);
    if (chunk != null) {
      lent.add(chunk);
      peak.accumulateAndGet(outstanding.addAndGet(size), Math::max);
    }
    return chunk;
  }

  @Override
  public void release(MemorySegment chunk) {
    beforeEachCall.run();
    if (!lent.contains(chunk)) {
      throw new IllegalArgumentException(chunk + " is not a segment that acquire gave");
    }
    delegate.release(chunk);
    lent.remove(chunk);
    releases.incrementAndGet();
    outstanding.addAndGet(-chunk.byteSize());
  }

  @Override
  public boolean purge(MemorySegment range) {
    beforeEachCall.run();
    return delegate.purge(range);
  }

  @Override
  public long capacity() {
    return delegate.capacity();
  }
}
