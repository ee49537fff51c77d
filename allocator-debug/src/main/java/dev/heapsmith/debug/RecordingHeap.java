package dev.heapsmith.debug;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.sync.Headroom;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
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
  private final Map<Long, Long> ids = new ConcurrentHashMap<>();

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
    ids.put(address, trace.allocated(size, alignment));
    return address;
  }

  @Override
  protected long resize(long address, long size) {
    return change(address, () -> super.resize(address, size), id -> trace.reallocated(id, size));
  }

  @Override
  public void free(long address) {
    LongSupplier free =
        () -> {
          super.free(address);
          return 0;
        };
    change(address, free, trace::freed);
  }

  @Override
  public long relocate(long address) {
    return change(address, () -> inner.relocate(super.relocate(address)), _ -> {});
  }

  /**
   * Makes a call that returns where a block is now, or 0 if it is gone, and then writes its line.
   */
  private long change(long address, LongSupplier call, LongConsumer write) {
    Headroom.ensureWithHeapAside();
    Long id = ids.get(address);
    LongFunction<Boolean> record =
        to -> {
          write.accept(requireNonNull(id));
          return to == 0 || ids.put(to, id) == null;
        };
    if (id == null || !ids.remove(address, id)) {
      return call.getAsLong();
    }
    long now;
    try {
      now = call.getAsLong();
    } catch (Throwable e) {
      ids.putIfAbsent(address, id);
      throw e;
    }
    Headroom.finish(record, now);
    return now;
  }

  @Override
  public void close() {
    try {
      super.close();
    } finally {
      if (isClosed()) {
        trace.close();
      }
    }
  }
}
