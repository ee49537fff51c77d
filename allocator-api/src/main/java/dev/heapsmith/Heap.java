package dev.heapsmith;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/**
 * Native memory that is allocated and freed one block at a time.
 *
 * <p>The segment methods give zeroed, bounds-checked blocks. The address methods make no Java
 * object per block. Both reach the same blocks, and can be mixed.
 *
 * {@snippet :
 * try (Heap heap = Heaps.open("cache")) {
 *   MemorySegment text = heap.allocateFrom("hello");
 *   heap.free(text);
 *   long node = heap.malloc(48);
 *   heap.set(ValueLayout.JAVA_LONG, node, 0, 42L);
 *   heap.free(node);
 * }
 * }
 *
 * <h2>Blocks</h2>
 *
 * <p>Blocks never overlap, and are aligned to 16 bytes (a pool's to what divides its block size).
 * Size 0 gives a distinct block. A call that fails changes nothing. Unless the heap is configured
 * otherwise, any thread may call any method and free any block.
 *
 * <p>A segment or address that outlives its block reaches whatever block lies there now, but never
 * another heap's, and a segment throws once the heap has closed. {@link #openArena} rules that out.
 *
 * <h2>Accessors</h2>
 *
 * <p>{@code get(layout, address, offset)} and {@code set} refuse all that {@code
 * segment(address).get(layout, offset)} refuses, and make no object. They cannot crash the JVM,
 * whatever other threads free, trim or close meanwhile.
 *
 * <h2>Errors</h2>
 *
 * <p>A request that cannot be served goes to the {@link HeapErrorHandler}, which by default throws
 * {@link HeapExhaustedException}. A negative size, or an alignment that is no power of two, throws
 * {@link IllegalArgumentException}. An address that is not the start of a live block of this heap
 * throws {@link InvalidBlockException}. After {@link #close}, only {@code close}, {@link #config},
 * {@link #isFrozen} and {@link #stats} work; the rest throw {@link IllegalStateException}.
 */
public interface Heap extends SegmentAllocator, BlockAccess, AutoCloseable {
  /**
   * Allocates a zeroed block of exactly {@code size} bytes. If the handler says {@code RETURN_NULL}
   * the result is {@link MemorySegment#NULL}, and the {@code allocateFrom} methods throw.
   */
  @Override
  MemorySegment allocate(long size, long alignment);

  /**
   * Resizes a block, keeping its alignment and the bytes of {@code block}, and zeroing the rest.
   * From {@link MemorySegment#NULL} it allocates. On failure {@code block} is intact.
   */
  MemorySegment reallocate(MemorySegment block, long size);

  /** Frees the block that starts where {@code block} does. Ignores {@link MemorySegment#NULL}. */
  void free(MemorySegment block);

  /** Returns the address of at least {@code size} bytes with undefined contents. */
  long malloc(long size);

  /** Like {@link #malloc(long)}, at a multiple of {@code alignment}. */
  long malloc(long size, long alignment);

  /**
   * Like {@link #malloc(long, long)}, but calls no handler, and returns 0 when the heap is full.
   */
  long tryMalloc(long size, long alignment);

  /**
   * Resizes a block, keeping its alignment and as many of its bytes as fit, and returns where it is
   * now. From address 0 it allocates; to size 0 it leaves an empty block. On failure the block is
   * intact.
   */
  long realloc(long address, long size);

  /** Frees a block. Ignores 0. */
  void free(long address);

  /** Returns all the usable bytes of a live block, which may be more than were asked for. */
  MemorySegment segment(long address);

  /**
   * Moves a live block if that helps to empty a page or a chunk, and returns where it is now. It
   * keeps the contents and the alignment, takes no more memory, and calls no handler. Call it for
   * every block that can be repointed, and then {@link #trim}.
   */
  default long relocate(long address) {
    sizeOf(address);
    return address;
  }

  /** Allocates a zeroed direct buffer, which throws where the handler says {@code RETURN_NULL}. */
  default ByteBuffer allocateBuffer(int size) {
    return allocate(size).asByteBuffer();
  }

  /** Frees a buffer from {@link #allocateBuffer}, whatever its position and limit. */
  default void free(ByteBuffer buffer) {
    free(MemorySegment.ofBuffer(buffer.position() == 0 ? buffer : buffer.duplicate().clear()));
  }

  /** Returns who holds the memory, as sampled while {@code profile} has been on. */
  default HeapProfile profile() {
    return new HeapProfile(config().name(), List.of());
  }

  /**
   * Returns the size classes that have pages, smallest first. It takes time in proportion to their
   * slots.
   */
  default List<SizeClassUsage> sizeClasses() {
    return List.of();
  }

  /** Returns the configuration in force, with the chosen strategy as its type. */
  HeapConfig config();

  /**
   * Changes the configuration, all or nothing. A {@code max-size} below what is reserved frees no
   * block: the heap stops growing, and gives back each chunk as it empties until it is under.
   *
   * @throws HeapConfigException for a bad value, or a key that is fixed for a heap's life
   */
  void reconfigure(Consumer<HeapConfig.Builder> change);

  /** Stops the heap from taking memory from its source, and from giving any back. */
  void freeze();

  /** Undoes {@link #freeze}. */
  void unfreeze();

  /** Tells whether the heap is frozen. */
  boolean isFrozen();

  /**
   * Releases every empty chunk now, and has the source drop the pages under large holes.
   *
   * @return the bytes of the chunks released, by which the reserved bytes fell
   */
  long trim();

  /** Returns the counters, which are exact while no call is under way. Any thread may ask. */
  HeapStats stats();

  /** Shows each chunk and then its blocks, by rising address. The visitor may not call the heap. */
  void walk(BlockVisitor visitor);

  /**
   * Checks all of the heap's records against each other.
   *
   * @throws HeapCorruptedException if they disagree
   */
  void verify();

  /**
   * Opens a confined arena whose segments lie in blocks of this heap. Closing it frees them all,
   * and the JDK refuses any later access.
   *
   * <p>This throws {@link IllegalCallerException} where the JVM denies native access.
   */
  Arena openArena();

  /** Like {@link #openArena}, for an arena that any thread may use and close. */
  default Arena openSharedArena() {
    throw new UnsupportedOperationException(this + " has no shared arenas");
  }

  /**
   * Gives all memory back to its source, live blocks included. Does nothing the second time.
   *
   * @throws IllegalStateException while an arena is open on this heap or on one nested in it
   */
  @Override
  void close();
}
