package dev.heapsmith.tests.model;

import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

/** A source as a user would write it, which asks before each call whether to go on or to refuse. */
final class UserSource implements MemorySource {
  private final MemorySource inner;
  private final boolean resizes;
  private final Predicate<SourceCall> admit;
  private final AtomicLong lent = new AtomicLong();

  UserSource(MemorySource inner, boolean resizes, Predicate<SourceCall> admit) {
    this.inner = inner;
    this.resizes = resizes;
    this.admit = admit;
  }

  long lentBytes() {
    return lent.get();
  }

  @Override
  public MemorySegment acquire(long size, long alignment) {
    return admit.test(SourceCall.ACQUIRE) ? take(size, alignment) : null;
  }

  @Override
  public void release(MemorySegment chunk) {
    if (!admit.test(SourceCall.OTHER)) {
      throw new Intrusions.SourceFault();
    }
    giveBack(chunk);
  }

  @Override
  public MemorySegment resize(MemorySegment chunk, long size, long alignment) {
    MemorySegment moved = admit.test(SourceCall.OTHER) && resizes ? take(size, alignment) : null;
    if (moved != null) {
      MemorySegment.copy(chunk, 0, moved, 0, Math.min(size, chunk.byteSize()));
      giveBack(chunk);
    }
    return moved;
  }

  @Override
  public boolean purge(MemorySegment range) {
    return admit.test(SourceCall.OTHER) && inner.purge(range);
  }

  @Override
  public long capacity() {
    if (!admit.test(SourceCall.CAPACITY)) {
      throw new Intrusions.SourceFault();
    }
    return inner.capacity();
  }

  private MemorySegment take(long size, long alignment) {
    MemorySegment chunk = inner.acquire(size, alignment);
    lent.addAndGet(chunk == null ? 0 : chunk.byteSize());
    return chunk;
  }

  private void giveBack(MemorySegment chunk) {
    inner.release(chunk);
    lent.addAndGet(-chunk.byteSize());
  }
}
