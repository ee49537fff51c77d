package dev.heapsmith.debug;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.block.LongMap;
import dev.heapsmith.core.sync.Headroom;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * Writes each successful call to a trace.
 *
 * <p>A block's id is detached from its address before the inner heap can reuse the address, and
 * attached after the inner heap has given it. So the order is valid under any threads, with no lock
 * held round the inner call.
 */
final class RecordingHeap extends DecoratingHeap {

  private final TraceWriter trace;
  private final LongMap ids = new LongMap();
  private long nextId;

  RecordingHeap(
      HeapConfig config, Function<HeapConfig, Heap> factory, Supplier<TraceWriter> openTrace) {
    super(config, factory, UnaryOperator.identity());
    try {
      trace = openTrace.get();
    } catch (RuntimeException e) {
      inner.close();
      throw e;
    }
  }

  @Override
  protected long take(long size, long alignment) {
    Headroom.ensure();
    long address = super.take(size, alignment);
    synchronized (ids) {
      trace.allocated(nextId, size, alignment);
      ids.put(address, nextId++);
    }
    return address;
  }

  @Override
  protected long resize(long address, long size) {
    long id = detach(address);
    long now = address;
    try {
      now = super.resize(address, size);
      while (id != LongMap.ABSENT) {
        try {
          trace.reallocated(id, size);
          break;
        } catch (OutOfMemoryError full) {
          Headroom.spendReserve(full);
        }
      }
      return now;
    } finally {
      attach(now, id);
    }
  }

  @Override
  public void free(long address) {
    long id = detach(address);
    try {
      inner.free(address);
    } catch (RuntimeException e) {
      attach(address, id);
      throw e;
    }
    if (id != LongMap.ABSENT) {
      trace.freed(id);
    }
  }

  @Override
  public long relocate(long address) {
    long id = detach(address);
    long now = address;
    try {
      now = inner.relocate(address);
      return now;
    } finally {
      attach(now, id);
    }
  }

  private long detach(long address) {
    checkNotInArena(address);
    Headroom.ensureWithReserve();
    synchronized (ids) {
      return ids.remove(address);
    }
  }

  private void attach(long address, long id) {
    synchronized (ids) {
      if (id != LongMap.ABSENT) {
        ids.put(address, id);
      }
    }
  }

  @Override
  public void close() {
    try {
      super.close();
    } catch (HeapCorruptedException closedWithDamage) {
      trace.close();
      throw closedWithDamage;
    }
    trace.close();
  }
}
