package dev.heapsmith.pool;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.ref.Reference.reachabilityFence;

import dev.heapsmith.BlockAccess;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Records that live off the Java heap, each known by a {@code long}.
 *
 * {@snippet :
 * try (ObjectPool<Quote> quotes = ObjectPool.of(Struct.of(Quote.class), config)) {
 *   Field.OfDouble price = quotes.doubleField("price");
 *   long quote = quotes.create(new Quote("ACME", 1.5));
 *   price.set(quote, price.get(quote) * 2);
 *   quotes.destroy(quote);
 * }
 * }
 *
 * <p>In a heap, a reference is a block's address, and one that was destroyed throws {@link
 * InvalidBlockException} until its block is used again. In {@link Handles} it throws for good, as
 * does one of another type. Threads that share an object order their accesses themselves.
 *
 * @param <T> the record
 */
public final class ObjectPool<T extends Record> implements AutoCloseable {
  private final Struct<T> struct;
  private final Accessor accessor;
  private final long size;
  private final long alignment;
  private final Heap heap;
  private final InnerHeap inner;
  private final boolean isAlignedAnyway;
  private final boolean ownsHeap;
  private final @Nullable Handles handles;

  private ObjectPool(Struct<T> struct, Heap heap, boolean ownsHeap, @Nullable Handles handles) {
    this.handles = handles;
    this.struct = struct;
    this.accessor = struct.accessor;
    this.size = struct.byteSize();
    this.alignment = struct.layout().byteAlignment();
    this.heap = heap;
    this.ownsHeap = ownsHeap;
    inner = new InnerHeap(heap);
    isAlignedAnyway = alignment <= inner.naturalAlignment();
  }

  /**
   * Creates a pool with a heap of its own. The type is {@code pool} and the block size is the
   * struct's, unless the configuration names others.
   */
  public static <T extends Record> ObjectPool<T> of(Struct<T> struct, HeapConfig config) {
    HeapConfig.Builder builder = config.toBuilder();
    if (config.type().equals("debug")) {
      builder.option("debug", true);
    }
    if (List.of(HeapConfig.DEFAULT_TYPE, "debug", PoolProvider.NAME).contains(config.type())) {
      String key = PoolProvider.BLOCK_SIZE.key();
      long blockSize =
          config.option(key).isPresent()
              ? PoolProvider.BLOCK_SIZE.in(config)
              : Math.max(1, struct.byteSize());
      if (blockSize < struct.byteSize()) {
        throw new HeapConfigException(
            "%s is %s, and the struct needs %s".formatted(key, blockSize, struct.byteSize()));
      }
      builder
          .type(PoolProvider.NAME)
          .option(key, Alignments.up(blockSize, struct.layout().byteAlignment()));
    }
    return new ObjectPool<>(struct, Heaps.create(builder.build()), true, null);
  }

  /** Creates a pool in a heap that other types may share, and that {@link #close} leaves open. */
  public static <T extends Record> ObjectPool<T> in(Struct<T> struct, Heap heap) {
    return new ObjectPool<>(struct, heap, false, null);
  }

  /** Creates a pool whose references are handles, which {@link #close} leaves open. */
  public static <T extends Record> ObjectPool<T> in(Struct<T> struct, Handles handles) {
    return new ObjectPool<>(struct, handles.heap(), false, handles.ofKind(struct.type));
  }

  /** Stores a value in a new block. Returns 0 if the heap's handler says {@code RETURN_NULL}. */
  public long create(T value) {
    accessor.check(value);
    long reference =
        handles != null
            ? handles.malloc(size, alignment)
            : isAlignedAnyway ? heap.malloc(size) : heap.malloc(size, alignment);
    try {
      if (reference != 0) {
        write(reference, accessor, 0, size, value);
      }
      return reference;
    } catch (RuntimeException | Error e) {
      // A record's own accessor may throw.
      destroy(reference);
      throw e;
    }
  }

  /** Reads an object as a new record. */
  public T get(long reference) {
    return struct.type.cast(read(reference, accessor, 0, size));
  }

  /** Overwrites an object, wholly or not at all. */
  public void set(long reference, T value) {
    accessor.check(value);
    write(reference, accessor, 0, size, value);
  }

  /** Frees an object. Ignores 0. */
  public void destroy(long reference) {
    if (handles != null) {
      handles.free(reference);
    } else {
      heap.free(reference);
    }
  }

  /** Returns the heap, for its statistics and limits. */
  public Heap heap() {
    return heap;
  }

  BlockAccess blocks() {
    return handles != null ? handles : heap;
  }

  Object read(long reference, Accessor part, long offset, long bytes) {
    if (handles != null) {
      try (Pin pin = handles.pin(reference)) {
        return part.read(pin.segment(), offset);
      }
    }
    MemorySegment memory = inner.reach(reference, offset, bytes);
    try {
      return part.read(memory, reference - memory.address() + offset);
    } finally {
      reachabilityFence(heap);
    }
  }

  // In two, so that a pool without handles compiles to little enough to be inlined.
  void write(long reference, Accessor part, long offset, long bytes, Object value) {
    if (handles != null) {
      writePinned(handles, reference, part, offset, value);
    } else {
      MemorySegment memory = inner.reach(reference, offset, bytes);
      try {
        part.write(memory, reference - memory.address() + offset, value);
      } finally {
        reachabilityFence(heap);
      }
    }
  }

  private static void writePinned(
      Handles handles, long reference, Accessor part, long offset, Object value) {
    try (Pin pin = handles.pin(reference)) {
      part.write(pin.segment(), offset, value);
    }
  }

  /** Returns the accessor of any component that is no primitive, at a path like {@code a.b}. */
  public <V> Field.Of<V> field(String path, Class<V> type) {
    checkArgument(!type.isPrimitive(), "for %s, use %sField", path, type);
    return new Field.Of<>(this, struct.member(path, type), type);
  }

  /** Returns the accessor of a {@code boolean} component. */
  public Field.OfBoolean booleanField(String path) {
    return new Field.OfBoolean(this, struct.member(path, boolean.class));
  }

  /** Returns the accessor of a {@code byte} component. */
  public Field.OfByte byteField(String path) {
    return new Field.OfByte(this, struct.member(path, byte.class));
  }

  /** Returns the accessor of a {@code char} component. */
  public Field.OfChar charField(String path) {
    return new Field.OfChar(this, struct.member(path, char.class));
  }

  /** Returns the accessor of a {@code short} component. */
  public Field.OfShort shortField(String path) {
    return new Field.OfShort(this, struct.member(path, short.class));
  }

  /** Returns the accessor of an {@code int} component. */
  public Field.OfInt intField(String path) {
    return new Field.OfInt(this, struct.member(path, int.class));
  }

  /** Returns the accessor of a {@code long} component. */
  public Field.OfLong longField(String path) {
    return new Field.OfLong(this, struct.member(path, long.class));
  }

  /** Returns the accessor of a {@code float} component. */
  public Field.OfFloat floatField(String path) {
    return new Field.OfFloat(this, struct.member(path, float.class));
  }

  /** Returns the accessor of a {@code double} component. */
  public Field.OfDouble doubleField(String path) {
    return new Field.OfDouble(this, struct.member(path, double.class));
  }

  /** Closes the heap, if this pool made it. */
  @Override
  public void close() {
    if (ownsHeap) {
      heap.close();
    }
  }
}
