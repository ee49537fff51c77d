package dev.heapsmith.handles.store;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.front.JmxDecorator;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.source.SystemSource;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A heap whose blocks only their {@link Owner} knows by address.
 *
 * <p>It is two heaps. The inner one ({@link #blocks()}) has the blocks, and calls no error handler,
 * so that the owner can make room first. The outer one ({@link #heap()}) is what users see: it has
 * their configuration and their handler.
 */
public final class Store {
  private static final String JMX = "jmx";

  final InnerHeap blocks;
  final OwnedHeap owned;
  private final Heap heap;

  /** Null in memory. */
  private final @Nullable HeapFile file;

  private final @Nullable Records records;

  /** The owner's check of a new configuration: see {@link #onReconfigure}. */
  private volatile Consumer<HeapConfig> rule = _ -> {};

  public Store(HeapConfig config) {
    this(
        config,
        Heaps.create(inner(config).toBuilder().option("on-failure", "throw").build()),
        null);
  }

  Store(HeapConfig config, Heap heap, @Nullable HeapFile file) {
    this.heap = heap;
    this.file = file;
    records = file == null ? null : file.records();
    blocks = new InnerHeap(heap);
    // The inner heap's configuration has been altered for its job. The outer one gets the user's
    // handler and options back.
    HeapConfig.Builder own = heap.config().toBuilder().errorHandler(config.errorHandler());
    config
        .options()
        .forEach(
            (key, value) -> {
              if (!key.equals("type")
                  && !key.equals("on-failure")
                  && heap.config().option(key).isPresent()) {
                own.option(key, value);
              }
            });
    owned =
        new OwnedHeap(
            own.build(),
            heap,
            next -> {
              rule.accept(next);
              return file == null
                  ? inner(next)
                  : FileStores.reconfigure(file, heap.config().maxSize(), next);
            },
            file);
    JmxDecorator jmx = new JmxDecorator();
    if (jmx.options().getFirst().in(config).equals(true)) {
      jmx.decorate(config, _ -> owned);
    }
  }

  /**
   * Gives the heap those of the file's blocks that the owner wants, and erases the others. All must
   * lie within the limit.
   *
   * @param excess the bytes of gaps that the heap's chunks are to leave out, as the file's extent
   *     is that much more than the heap may hold; 0 or less for none
   */
  public void restore(long excess, Records.Visitor isWanted) {
    Adoption adoption = new Adoption(requireNonNull(file), blocks, excess);
    file.restore(
        (address, size, name) -> {
          boolean wanted = isWanted.visit(address, size, name);
          if (wanted) {
            adoption.add(address, size);
          }
          return wanted;
        });
    adoption.finish();
  }

  /**
   * Has each change of the configuration checked by a rule, which throws to refuse it, and run by a
   * function of the owner's.
   */
  public void onReconfigure(Consumer<HeapConfig> rule, Consumer<Runnable> runner) {
    this.rule = rule;
    owned.changeRunner = runner;
  }

  /**
   * Has a second heap, such as that of a cache's index, count in the statistics and close with this
   * one.
   */
  public void annex(Heap metadata) {
    owned.annex = metadata;
  }

  /**
   * Tells whether memory comes from a user's code, or a parent's, which may wait for any thread.
   */
  public boolean hasUsersSource() {
    Memory memory = blocks.memory();
    // A former source is still called, for as long as its chunks are held.
    return file == null
        && (heap.config().source().orElse(SystemSource.INSTANCE) != SystemSource.INSTANCE
            || (memory != null && !memory.hasOnlyOwnMemory()));
  }

  /** See {@link InnerHeap#withSourceBarred}. The system and a file wait for no thread. */
  public <T extends @Nullable Object> T withSourceBarred(Supplier<T> work) {
    return hasUsersSource() ? blocks.withSourceBarred(work) : work.get();
  }

  /** Repeats an attempt for as long as the handler asks. Returns 0 if it gives up quietly. */
  public long withHandler(long size, LongSupplier attempt) {
    return owned.withHandler(size, attempt);
  }

  /** Makes an attempt once. If it is refused, counts a failure and returns 0. */
  @CanIgnoreReturnValue
  public long withoutHandler(long size, LongSupplier attempt) {
    return owned.withoutHandler(size, attempt);
  }

  /**
   * Puts in force the {@code min-size} and a pool's {@code reserve}, which a file's heap does
   * without until it has the file's blocks.
   */
  public void settle() {
    owned.reconfigure(_ -> {});
  }

  /** See {@link FileCopy#write}. There is no copy if the heap ends meanwhile. */
  public void copyTo(
      Path path, HeapFile.Content content, long seed, String version, FileCopy.Blocks blocks) {
    checkOpen();
    FileCopy.write(
        path,
        content,
        seed,
        version,
        copy -> {
          blocks.addTo(copy);
          checkOpen();
          if (records != null) {
            records.confirm();
          }
        });
  }

  /** Returns the file, or null in memory. */
  public @Nullable HeapFile file() {
    return file;
  }

  /**
   * Returns a configuration for the inner heap, with JMX off. JMX is to see the outer heap, which
   * counts the failures, the moves and the pins.
   */
  static HeapConfig inner(HeapConfig config) {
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

  /** Tells whether it is closed, or another program has written over its file. */
  public boolean hasEnded() {
    return isClosed() || (records != null && !records.isIntact());
  }

  public void checkOpen() {
    checkState(!isClosed(), "%s is closed", owned);
  }

  /** See {@link InnerHeap#around}. */
  public MemorySegment around(long address) {
    if (records == null) {
      return blocks.around(address);
    }
    // The mapping's scope is no proof: it outlives the heap while close forces it to the disk.
    checkOpen();
    records.confirm();
    return records.memory();
  }

  /** Returns the usable bytes of the block at an address, or 0 if none is live there. */
  public long sizeIfLive(long address) {
    try {
      return heap.sizeOf(address);
    } catch (InvalidBlockException freedMeanwhile) {
      return 0;
    }
  }

  /** Moves a block, and counts its bytes if it has moved. */
  public long counted(long address, Owner.Mover mover) {
    long size = heap.sizeOf(address);
    long after = mover.move(address);
    try {
      owned.movedBytes.add(after == address ? 0 : size);
    } catch (VirtualMachineError ignored) {
      // The owner must learn where the block is, even if the figure is then too low.
    }

    return after;
  }

  /** Runs some compaction, and records its time. */
  @CanIgnoreReturnValue
  public long timed(LongSupplier work) {
    long movedBefore = owned.movedBytes.sum();
    long start = System.nanoTime();
    try {
      return work.getAsLong();
    } finally {
      long nanos = System.nanoTime() - start;
      owned.compactionNanos.add(nanos);
      HeapEvents.compacted(
          heap.config().name(), owned.movedBytes.sum() - movedBefore, nanos, openPins());
    }
  }

  public long openPins() {
    return owned.openPins.sum();
  }

  /**
   * Returns a counted pin of some bytes of a live block. Once {@code unpin} has taken effect, it
   * throws no error.
   */
  public Pin pin(MemorySegment bytes, Runnable unpin) {
    return new CountedPin(bytes, unpin);
  }

  private final class CountedPin extends Pin {
    private final Runnable unpin;
    private boolean isCounted = true;

    CountedPin(MemorySegment bytes, Runnable unpin) {
      super(bytes);
      this.unpin = unpin;
      owned.openPins.increment();
    }

    @Override
    protected void unpin() {
      if (isCounted) {
        owned.openPins.decrement();
        isCounted = false;
      }
      unpin.run();
    }
  }

  public void free(long address) {
    heap.free(address);
  }
}
