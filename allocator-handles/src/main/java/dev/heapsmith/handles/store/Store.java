package dev.heapsmith.handles.store;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.front.JmxDecorator;
import dev.heapsmith.handles.Pin;
import java.lang.foreign.MemorySegment;

/** A heap whose blocks only their {@link Owner} knows by address. */
public final class Store {
  private static final String JMX = "jmx";

  final InnerHeap blocks;
  final OwnedHeap owned;
  private final Heap heap;

  public Store(HeapConfig config) {
    heap = Heaps.create(withoutJmx(config).toBuilder().option("on-failure", "throw").build());
    blocks = new InnerHeap(heap);
    HeapConfig.Builder own = heap.config().toBuilder().errorHandler(config.errorHandler());
    config.option(JMX).ifPresent(value -> own.option(JMX, value));
    owned = new OwnedHeap(own.build(), heap, Store::withoutJmx);
    JmxDecorator jmx = new JmxDecorator();
    if (Boolean.TRUE.equals(jmx.options().getFirst().in(config))) {
      jmx.decorate(config, _ -> owned);
    }
  }

  /** JMX is to see the outer heap, which counts the failures, the moves and the pins. */
  private static HeapConfig withoutJmx(HeapConfig config) {
    return config.option(JMX).isEmpty() ? config : config.toBuilder().option(JMX, false).build();
  }

  /** Returns the heap as its users may see it. */
  public Heap heap() {
    return owned;
  }

  /** Returns the heap with its blocks. */
  public InnerHeap blocks() {
    return blocks;
  }

  public boolean isClosed() {
    return owned.isClosed();
  }

  public void checkOpen() {
    checkState(!isClosed(), "%s is closed", owned);
  }

  /** See {@link InnerHeap#around}. */
  public MemorySegment around(long address) {
    return blocks.around(address);
  }

  /** Returns the usable bytes of the block at an address, or 0 if none is live there. */
  public long sizeIfLive(long address) {
    try {
      return heap.sizeOf(address);
    } catch (InvalidBlockException freedMeanwhile) {
      return 0;
    }
  }

  public long openPins() {
    return owned.openPins.sum();
  }

  /** Returns a counted pin of some bytes of a live block. */
  public Pin pin(MemorySegment bytes, Runnable unpin) {
    return new CountedPin(bytes, unpin);
  }

  private final class CountedPin extends Pin {
    private final Runnable unpin;

    CountedPin(MemorySegment bytes, Runnable unpin) {
      super(bytes);
      this.unpin = unpin;
      owned.openPins.increment();
    }

    @Override
    protected void unpin() {
      owned.openPins.decrement();
      unpin.run();
    }
  }

  public void free(long address) {
    heap.free(address);
  }
}
