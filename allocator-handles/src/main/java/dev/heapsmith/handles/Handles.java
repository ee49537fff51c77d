package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.front.Accessors;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.source.Atomic;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Opening;
import dev.heapsmith.handles.store.Compactor;
import dev.heapsmith.handles.store.FileStores;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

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
  private static final Logger log = LoggerFactory.getLogger(Handles.class);

  private final Store store;
  private final Labels labels;
  private final HandleTable table;
  private final Compactor compactor;
  private final Map<Object, Handles> kinds;

  private final AtomicLong rootInMemory;

  /** A bit for each alignment above 16 that has been asked for. */
  private final AtomicLong alignments;

  private final long naturalAlignment;
  private final int kind;

  private Handles(Store store) {
    this.store = store;
    HeapFile file = store.file();
    if (file == null) {
      labels = new Trailers(store.blocks());
      table = new HandleTable(store, labels, ThreadLocalRandom.current().nextLong(), 1);
    } else {
      FileLabels inFile = new FileLabels(store.blocks(), file);
      labels = inFile;
      table = new HandleTable(store, labels, file.seed(), inFile.firstGeneration());
      table.restore();
    }
    rootInMemory = new AtomicLong();
    alignments = new AtomicLong();
    compactor = new Compactor(store, table.moves());
    kinds = new ConcurrentHashMap<>();

    naturalAlignment = store.blocks().naturalAlignment();
    kind = HandleTable.ANY_KIND;
  }

  private Handles(Handles all, int kind) {
    store = all.store;
    labels = all.labels;
    table = all.table;
    compactor = all.compactor;
    kinds = all.kinds;

    rootInMemory = all.rootInMemory;
    alignments = all.alignments;
    naturalAlignment = all.naturalAlignment;
    this.kind = kind;
  }

  /** Creates a heap of any strategy, and its handles. */
  public static Handles create(HeapConfig config) {
    return new Handles(new Store(config));
  }

  /**
   * Opens the heap in a file, or creates it. After a {@link #close}, or a kill of the process at
   * any moment, each handle that had been returned and not freed is valid, with its bytes.
   *
   * @param config of any strategy; it needs a {@code max-size}
   * @throws FileInUseException if the file is open elsewhere
   * @throws java.io.UncheckedIOException if the file is damaged, is not one of handles, was open
   *     when the system went down, or was copied while it was open; or if the disk is too full. No
   *     block is lost.
   * @throws HeapConfigException if its blocks do not fit the limit
   */
  public static Handles open(Path file, HeapConfig config) {
    return FileStores.open(new Opening(file, FileLabels.FORMAT), config, Handles::restored);
  }

  /**
   * Like {@link #open}, but takes whatever is left of a file that was open when the system went
   * down or when it was copied, or that has damaged records. Its header and its length must be
   * right. Handles may then be missing, freed ones may be back, and bytes may be stale or zero.
   */
  public static Handles salvage(Path file, HeapConfig config) {
    return FileStores.open(
        new Opening(file, FileLabels.FORMAT).salvaging(), config, Handles::restored);
  }

  private static Handles restored(Store store) {
    Handles handles = new Handles(store);
    store.settle();
    return handles;
  }

  /**
   * Writes all live blocks and the root to a closed file, which {@link #open} opens with the same
   * handles. That works for handles in memory too, and while other threads use them. Each block is
   * copied whole, except for writes through a pin. A block that comes or goes meanwhile may be left
   * out.
   *
   * <p><b>If blocks hold each other's handles, pause all writers until this returns.</b> Blocks are
   * copied at different moments, so the copy may otherwise hold handles of blocks that it lacks,
   * and {@code open} cannot tell.
   *
   * <p>The file is no larger than its blocks need, and is on the disk when this returns. It appears
   * whole or not at all. It replaces an earlier file of handles, and nothing else.
   *
   * @throws FileInUseException if the file that it would replace is open
   * @throws java.io.UncheckedIOException if another kind of file is there, or the disk is full
   */
  public void copyTo(Path file) {
    store.copyTo(
        file,
        HeapFile.Content.HANDLES,
        table.scatter(),
        "",
        copy -> {
          copy.set(HeapFile.Word.ROOT, root());
          new HandleCopy(store, table, alignments).addTo(copy);
        });
  }

  /** Returns the handle from which a program finds its others after a restart; 0 at first. */
  public long root() {
    store.checkOpen();
    HeapFile file = store.file();
    return file == null ? rootInMemory.get() : file.get(HeapFile.Word.ROOT);
  }

  /** Sets the {@link #root}, by one store, to a live handle or to 0. */
  public void setRoot(long handle) {
    store.checkOpen();
    if (handle != 0) {
      sizeOf(handle);
    }
    rootInMemory.set(handle);
    HeapFile file = store.file();
    if (file != null) {
      file.set(HeapFile.Word.ROOT, handle);
    }
  }

  /** Shows each live handle, with no lock held. Those that come or go meanwhile may be left out. */
  public void forEach(LongConsumer action) {
    store.checkOpen();
    table.forEach(kind, action);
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
    return address == 0 ? 0 : table.add(kind, address, size, alignment);
  }

  /** Like {@link #malloc(long)}, but returns 0 and calls no handler if there is no room. */
  public long tryMalloc(long size) {
    return tryMalloc(size, naturalAlignment);
  }

  /** Like {@link #tryMalloc(long)}, at a multiple of {@code alignment}. */
  public long tryMalloc(long size, long alignment) {
    noteRequest(size, alignment);
    long address = compactor.tryTake(size, labels.bytesFor(size, alignment), alignment);
    return address == 0 ? 0 : table.add(kind, address, size, alignment);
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
    store.blocks().clear(address, labels.bytesFor(size, alignment));
    return table.add(kind, address, size, alignment);
  }

  private void noteRequest(long size, long alignment) {
    Front.checkRequest(size, alignment);
    if (alignment > Alignments.GRANULE && (alignments.get() & alignment) == 0) {
      alignments.accumulateAndGet(alignment, (all, one) -> all | one);
    }
  }

  private long take(long size, long alignment) {
    noteRequest(size, alignment);
    return compactor.take(size, labels.bytesFor(size, alignment), alignment);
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
    return compactor.withHandler(
        size,
        labels.bytesFor(size, 1),
        () -> {
          table.resize(kind, handle, size);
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
    return table.get(kind, handle, layout, bytes, offset);
  }

  @Override
  protected void setBits(ValueLayout layout, int bytes, long handle, long offset, long bits) {
    table.write(kind, handle, layout, offset, bytes, bits, 0, Access.SET);
  }

  @Override
  protected long atomically(
      Atomic access,
      ValueLayout layout,
      int bytes,
      long handle,
      long offset,
      long value,
      long expected) {
    Access work = requireNonNull(Access.ATOMIC.get(access));
    return access == Atomic.GET_ACQUIRE
        ? table.read(kind, handle, layout, offset, bytes, work)
        : table.write(kind, handle, layout, offset, bytes, value, expected, work);
  }

  @Override
  public void read(long handle, long offset, MemorySegment target) {
    // A handle that is stale from the start leaves the target as it is.
    sizeOf(handle);
    try {
      table.read(
          kind,
          handle,
          JAVA_BYTE,
          offset,
          target.byteSize(),
          (memory, _, size, address, _, _) -> {
            Bulk.copy(memory, address - memory.address(), target, 0, size);
            return 0;
          });
    } catch (InvalidBlockException freedMeanwhile) {
      // What was copied may be the next block's.
      Bulk.fill(target, (byte) 0);
      throw freedMeanwhile;
    }
  }

  @Override
  public void write(long handle, long offset, MemorySegment source) {
    table.write(
        kind,
        handle,
        JAVA_BYTE,
        offset,
        source.byteSize(),
        0,
        0,
        (memory, _, size, address, _, _) -> {
          Bulk.copy(source, 0, memory, address - memory.address(), size);
          return 0;
        });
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
    checkArgument(maxHandles >= 0, "%s handles is negative", maxHandles);
    return compactor.step(mover -> table.moves().moveSome(maxHandles, mover));
  }

  /**
   * Returns how many pins are open. The block of one that has leaked also stays live in {@link
   * #stats}.
   */
  public long openPins() {
    return store.openPins();
  }

  /** Says how many pins are open and, under {@code debug}, where they were made. */
  public String pinReport() {
    return heap() + " has " + openPins() + " open pins" + table.describePins();
  }

  /**
   * Returns the heap, for meters, {@code debug} and the like. Its calls on blocks throw {@link
   * UnsupportedOperationException}.
   */
  public Heap heap() {
    return store.heap();
  }

  /** See {@link Heap#stats}. */
  public HeapStats stats() {
    return heap().stats();
  }

  /** See {@link Heap#trim}. */
  public long trim() {
    return heap().trim();
  }

  /** See {@link Heap#reconfigure}. */
  public void reconfigure(Consumer<HeapConfig.Builder> change) {
    heap().reconfigure(change);
  }

  /**
   * Gives all memory back, pinned blocks included, whose segments then throw. A file is forced to
   * the disk.
   *
   * @throws java.io.UncheckedIOException if that fails, now and at each further call
   */
  @Override
  public void close() {
    if (!store.isClosed() && !table.describePins().isEmpty()) {
      log.warn("{}", pinReport());
    }
    heap().close();
  }
}
