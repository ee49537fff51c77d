package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.Accessors;
import dev.heapsmith.core.front.Fronts;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A heap whose blocks are known by handle. A handle is never valid again once it is freed, so a
 * reader that races an eviction gets an exception and never another entry's bytes. And as no caller
 * has an address, blocks can be moved together.
 *
 * {@snippet :
 * try (Handles handles = Handles.create(config)) {
 *   long handle = handles.malloc(100);
 *   handles.set(JAVA_LONG, handle, 0, 42L);
 *   try (Pin pin = handles.pin(handle)) {
 *     channel.write(pin.segment().asByteBuffer());
 *   }
 *   handles.free(handle);
 * }
 * }
 *
 * <p>Any thread may call any method. A stale, forged or foreign handle throws {@link
 * InvalidBlockException}. An access that races a free or a move acts on its own block or throws,
 * and no write is lost to a move. A request that fails while its bytes are free compacts the heap
 * before the error handler is asked. A handle costs 16 bytes of the Java heap, in shared arrays.
 */
public final class Handles extends Accessors implements AutoCloseable {
  private final InnerHeap store;
  private final OwnedHeap owned;
  private final HandleTable table;
  private final Compactor compactor;
  private final Map<Object, Handles> kinds;
  private final long naturalAlignment;
  private final int kind;

  private Handles(InnerHeap store, HeapConfig config) {
    this.store = store;
    owned = new OwnedHeap(config, store);
    table = new HandleTable(store.heap, store::isClosed);
    compactor = new Compactor(store.heap, table);
    kinds = new HashMap<>();
    naturalAlignment = store.naturalAlignment();
    kind = HandleTable.ANY_KIND;
  }

  private Handles(Handles all, int kind) {
    store = all.store;
    owned = all.owned;
    table = all.table;
    compactor = all.compactor;
    kinds = all.kinds;
    naturalAlignment = all.naturalAlignment;
    this.kind = kind;
  }

  /** Creates a heap of any strategy, and its handles. */
  public static Handles create(HeapConfig config) {
    InnerHeap store = OwnedHeap.storeFor(config);
    return new Handles(
        store, store.heap.config().toBuilder().errorHandler(config.errorHandler()).build());
  }

  /**
   * Returns a view of the same heap that refuses all handles but those that it, or the view of an
   * equal key, has made.
   */
  public Handles ofKind(Object key) {
    synchronized (kinds) {
      checkState(
          kinds.size() < HandleTable.MAX_KIND || kinds.containsKey(key),
          "there are too many kinds");
      return kinds.computeIfAbsent(key, _ -> new Handles(this, kinds.size() + 1));
    }
  }

  /**
   * Returns the handle of exactly {@code size} bytes with undefined contents; 0 only if the handler
   * says {@code RETURN_NULL}.
   */
  public long malloc(long size) {
    return malloc(size, naturalAlignment);
  }

  /** Like {@link #malloc(long)}, for a block that is always at a multiple of {@code alignment}. */
  public long malloc(long size, long alignment) {
    long address = take(size, alignment);
    return address == 0 ? 0 : table.add(kind, address, size);
  }

  /** Like {@link #malloc(long)}, with its bytes zeroed. */
  public long calloc(long size) {
    return calloc(size, naturalAlignment);
  }

  /** Like {@link #malloc(long, long)}, with its bytes zeroed. */
  public long calloc(long size, long alignment) {
    long address = take(size, alignment);
    if (address == 0) {
      return 0;
    }
    Fronts.clear(store.heap, address, 0, size);
    return table.add(kind, address, size);
  }

  private long take(long size, long alignment) {
    Fronts.checkRequest(size, alignment);
    compactor.awaitUrgentWork();
    try {
      return store.take(size, alignment);
    } catch (Refusal refusal) {
      return withHandler(size, () -> store.take(size, alignment));
    }
  }

  private long withHandler(long size, LongSupplier attempt) {
    return Fronts.withHandler(
        owned,
        size,
        () -> {
          compactor.awaitUrgentWork();
          try {
            return attempt.getAsLong();
          } catch (Refusal refusal) {
            return compactor.retry(refusal, size, attempt);
          }
        });
  }

  /**
   * Resizes a block, keeping its handle, its alignment and as many of its bytes as fit. On failure
   * the block is intact.
   *
   * @return the handle, or 0 if the handler says {@code RETURN_NULL}
   * @throws IllegalStateException if the block is pinned and would have to grow
   */
  public long realloc(long handle, long size) {
    Fronts.checkRequest(size, 1);
    Headroom.ensure();
    return withHandler(
        size,
        () -> {
          table.resize(kind, handle, size, address -> store.resize(address, size));
          return handle;
        });
  }

  /** Makes a handle stale at once. Its memory goes now, or at the last unpin. Ignores 0. */
  public void free(long handle) {
    if (handle != 0) {
      table.free(kind, handle);
    }
  }

  /** Keeps a block in place, for I/O or native code. */
  public Pin pin(long handle) {
    Pin pin = tryPin(handle);
    if (pin == null) {
      throw table.stale(handle);
    }
    return pin;
  }

  /** Like {@link #pin}, but returns null for a handle that is not live. */
  public @Nullable Pin tryPin(long handle) {
    return table.pin(kind, handle);
  }

  @Override
  public long sizeOf(long handle) {
    return table.read(
        kind, handle, this, 0, (heap, _, block, slack, _, _) -> heap.sizeOf(block) - slack);
  }

  @Override
  protected long getBits(ValueLayout layout, int bytes, long handle, long offset) {
    return table.read(
        kind,
        handle,
        layout,
        offset,
        (heap, as, block, slack, at, _) -> {
          MemorySegment memory = reach(heap, block, slack, at, as.byteSize());
          return Bits.get(memory, as, (int) as.byteSize(), block + at);
        });
  }

  @Override
  protected void setBits(ValueLayout layout, int bytes, long handle, long offset, long value) {
    table.locked(
        kind,
        handle,
        layout,
        offset,
        value,
        (heap, as, block, slack, at, bits) -> {
          MemorySegment memory = reach(heap, block, slack, at, as.byteSize());
          Bits.set(memory, as, (int) as.byteSize(), block + at, bits);
          return 0;
        });
  }

  /**
   * Bytes lie inside the handle's size exactly if the slack would still fit in the block after
   * them.
   */
  private static MemorySegment reach(Heap heap, long block, long slack, long offset, long bytes) {
    try {
      return Fronts.reach(heap, block, offset, bytes + slack);
    } catch (IndexOutOfBoundsException inTermsOfTheBlock) {
      Objects.checkFromIndexSize(offset, bytes, heap.sizeOf(block) - slack);
      throw inTermsOfTheBlock;
    }
  }

  /** Fills a segment from a block, starting at {@code offset} in the block. */
  public void read(long handle, long offset, MemorySegment target) {
    // A handle that is stale from the start leaves the target as it is.
    sizeOf(handle);
    try {
      table.read(
          kind,
          handle,
          target,
          offset,
          (heap, to, block, slack, at, _) -> {
            MemorySegment memory = reach(heap, block, slack, at, to.byteSize());
            Bulk.copy(memory, block + at - memory.address(), to, 0, to.byteSize());
            return 0;
          });
    } catch (InvalidBlockException freedMeanwhile) {
      // What was copied may be the next block's.
      Bulk.fill(target, (byte) 0);
      throw freedMeanwhile;
    }
  }

  /** Copies all of a segment to a block, starting at {@code offset} in the block. */
  public void write(long handle, long offset, MemorySegment source) {
    table.locked(
        kind,
        handle,
        source,
        offset,
        0,
        (heap, from, block, slack, at, _) -> {
          MemorySegment memory = reach(heap, block, slack, at, from.byteSize());
          Bulk.copy(from, 0, memory, block + at - memory.address(), from.byteSize());
          return 0;
        });
  }

  /** Fills an array from a block. For part of one, or another type, pass a segment. */
  public void read(long handle, long offset, byte[] target) {
    read(handle, offset, MemorySegment.ofArray(target));
  }

  /** Copies an array to a block. For part of one, or another type, pass a segment. */
  public void write(long handle, long offset, byte[] source) {
    write(handle, offset, MemorySegment.ofArray(source));
  }

  /**
   * Moves the blocks that are not pinned together, beside readers and writers, and returns the
   * bytes that went back to the source.
   */
  public long compact() {
    return compactor.compact();
  }

  /**
   * Goes on compacting from where this last stopped, and looks at {@code maxHandles} at most.
   * Returns the bytes that went back, which they do at the end of each round of all handles.
   */
  public long compact(int maxHandles) {
    return compactor.compact(maxHandles);
  }

  /**
   * Returns how many pins are open. The block of one that has leaked also stays live in {@link
   * #stats}.
   */
  public long openPins() {
    return table.pins();
  }

  /**
   * Returns the heap, for meters, {@code debug} and the like. Its calls on blocks throw {@link
   * UnsupportedOperationException}.
   */
  public Heap heap() {
    return owned;
  }

  /** See {@link Heap#stats}. */
  public HeapStats stats() {
    return owned.stats();
  }

  /** See {@link Heap#trim}. */
  public long trim() {
    return owned.trim();
  }

  /** See {@link Heap#reconfigure}. */
  public void reconfigure(Consumer<HeapConfig.Builder> change) {
    owned.reconfigure(change);
  }

  /** Gives all memory back, pinned blocks included, whose segments then throw. */
  @Override
  public void close() {
    owned.close();
  }
}
