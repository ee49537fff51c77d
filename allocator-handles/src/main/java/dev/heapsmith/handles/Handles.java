package dev.heapsmith.handles;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.Accessors;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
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
 * and no write is lost to a move. A request that finds no room moves the blocks in its way, if
 * enough is free, before the error handler is asked. A handle costs 16 bytes of the Java heap, in
 * shared arrays.
 */
public final class Handles extends Accessors implements AutoCloseable {
  private final InnerHeap store;
  private final OwnedHeap owned;
  private final HandleTable table;
  private final Compactor compactor;
  private final Map<Object, Handles> kinds;
  private final long naturalAlignment;
  private final int kind;

  private Handles(Heap heap, HeapConfig config) {
    store = new InnerHeap(heap);
    owned = new OwnedHeap(config, heap);
    table = new HandleTable(store, owned::isClosed);
    compactor = new Compactor(store, table);
    kinds = new ConcurrentHashMap<>();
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
    Heap heap = Heaps.create(config.toBuilder().option("on-failure", "throw").build());
    return new Handles(heap, heap.config().toBuilder().errorHandler(config.errorHandler()).build());
  }

  /**
   * Returns a view of the same heap that refuses all handles but those that it, or the view of an
   * equal key, has made.
   */
  public Handles ofKind(Object key) {
    return kinds.computeIfAbsent(key, _ -> new Handles(this, table.newKind()));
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

  /** Like {@link #malloc(long, long)}, but returns 0 and calls no handler if there is no room. */
  public long tryMalloc(long size, long alignment) {
    Front.checkRequest(size, alignment);
    long bytes = table.withTrailer(size);
    long address =
        owned.withoutHandler(size, compactor.makingRoom(bytes, () -> store.take(bytes, alignment)));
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
    store.clear(address, size);
    return table.add(kind, address, size);
  }

  private long take(long size, long alignment) {
    Front.checkRequest(size, alignment);
    long bytes = table.withTrailer(size);
    try {
      return store.take(bytes, alignment);
    } catch (Refusal refusal) {
      return withHandler(size, () -> store.take(bytes, alignment));
    }
  }

  private long withHandler(long size, LongSupplier attempt) {
    return owned.withHandler(size, compactor.makingRoom(table.withTrailer(size), attempt));
  }

  /**
   * Resizes a block, keeping its handle, its alignment and as many of its bytes as fit. On failure
   * the block is intact.
   *
   * @return the handle, or 0 if the handler says {@code RETURN_NULL}
   * @throws IllegalStateException if the block is pinned and would have to grow
   */
  public long realloc(long handle, long size) {
    Front.checkRequest(size, 1);
    Headroom.ensure();
    return withHandler(
        size,
        () -> {
          table.resize(
              kind, handle, size, address -> store.resize(address, table.withTrailer(size)));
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
    return table.sizeOf(kind, handle);
  }

  @Override
  protected long getBits(ValueLayout layout, int bytes, long handle, long offset) {
    return table.read(
        kind,
        handle,
        layout,
        offset,
        bytes,
        (memory, as, size, address, _) -> Bits.get(memory, as, (int) size, address));
  }

  @Override
  protected void setBits(ValueLayout layout, int bytes, long handle, long offset, long bits) {
    table.write(
        kind,
        handle,
        layout,
        offset,
        bytes,
        bits,
        (memory, as, size, address, value) -> {
          Bits.set(memory, as, (int) size, address, value);
          return 0;
        });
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
          target.byteSize(),
          (memory, to, size, address, _) -> {
            Bulk.copy(memory, address - memory.address(), to, 0, size);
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
    table.write(
        kind,
        handle,
        source,
        offset,
        source.byteSize(),
        0,
        (memory, from, size, address, _) -> {
          Bulk.copy(from, 0, memory, address - memory.address(), size);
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
