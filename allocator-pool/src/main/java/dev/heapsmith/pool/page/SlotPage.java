package dev.heapsmith.pool.page;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.Hole;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A run of equal slots in a chunk. All its records are here, on the Java heap.
 *
 * <pre>
 * a slot is live      &lt;=&gt; its state is above 0
 * a slot is available &lt;=&gt; its bit is set in availableBits; then its state is FREE
 * available           ==  the number of bits set
 * </pre>
 *
 * <p>A slot that is neither is in a thread's cache, or on its way back from another thread.
 */
public class SlotPage {
  /** The most slots that a page can have. */
  public static final int MAX_SLOTS = Long.SIZE * Long.SIZE;

  /** The state of a slot that is not in use. */
  public static final byte FREE = 0;

  /** Keeps the states off the cache lines of neighbouring objects, which other threads use. */
  private static final int PADDING = 56;

  private static final VarHandle STATE = MethodHandles.arrayElementVarHandle(byte[].class);

  private final Chunk chunk;
  private final MemorySegment memory;
  private final long start;
  private final long bytes;
  private final long slotSize;
  private final long reciprocal;
  private final int slots;
  private final byte[] states;
  private final long[] availableBits;
  private long wordsWithBits;
  private int available;
  private int purges;

  @Nullable PageList<?> list;
  @Nullable SlotPage previous;
  @Nullable SlotPage next;

  /** Creates a page of free slots: up to {@link #MAX_SLOTS}, and under 4 GiB unless only one. */
  public SlotPage(Chunk chunk, long start, long bytes, long slotSize) {
    this.chunk = chunk;
    this.memory = chunk.memory();
    this.start = start;
    this.bytes = bytes;
    this.slotSize = slotSize;
    reciprocal = Math.ceilDiv(1L << 32, slotSize);
    slots = (int) (bytes / slotSize);
    states = new byte[slots + 2 * PADDING];
    availableBits = new long[Math.ceilDiv(slots, Long.SIZE)];
    Arrays.fill(availableBits, -1);
    availableBits[availableBits.length - 1] = -1L >>> -slots;
    wordsWithBits = -1L >>> -availableBits.length;
    available = slots;
  }

  public final Chunk chunk() {
    return chunk;
  }

  /** Returns the memory of the whole chunk. */
  public final MemorySegment memory() {
    return memory;
  }

  public final long start() {
    return start;
  }

  public final long bytes() {
    return bytes;
  }

  public final long slotSize() {
    return slotSize;
  }

  public final int slots() {
    return slots;
  }

  public final int available() {
    return available;
  }

  public final boolean isEmpty() {
    return available == slots;
  }

  public final boolean contains(long address) {
    return Long.compareUnsigned(address - start, bytes) < 0;
  }

  public final long addressOf(int slot) {
    return start + slot * slotSize;
  }

  /** Returns the slot of an address that is known to start one. */
  public final int slotAt(long address) {
    // Exact for multiples of the slot size below 2^32, and far cheaper than a division.
    return (int) (((address - start) * reciprocal) >>> 32);
  }

  /** Tells whether a live slot starts at any address at all. {@link #slotAt} then gives it. */
  public final boolean isLive(long address) {
    int slot = slotAt(address);
    // The padding reads as FREE, so the array's own bounds are the only ones to check.
    int index = PADDING + slot;
    return addressOf(slot) == address
        && index >= 0
        && index < states.length
        && states[index] > FREE;
  }

  /** Reads a state. Whoever was given a block has seen the write that made it live. */
  public final byte state(int slot) {
    return states[PADDING + slot];
  }

  public final void setState(int slot, byte state) {
    states[PADDING + slot] = state;
  }

  public final byte stateVolatile(int slot) {
    return (byte) STATE.getVolatile(states, PADDING + slot);
  }

  public final boolean compareAndSetState(int slot, byte expected, byte state) {
    return STATE.compareAndSet(states, PADDING + slot, expected, state);
  }

  /** Takes the lowest available slot. There must be one. */
  public final int takeSlot() {
    int word = Long.numberOfTrailingZeros(wordsWithBits);
    long bits = availableBits[word];
    availableBits[word] = bits & (bits - 1);
    if (availableBits[word] == 0) {
      wordsWithBits &= wordsWithBits - 1;
    }
    available--;
    return (word << 6) + Long.numberOfTrailingZeros(bits);
  }

  /** Takes the lowest available slots, and stores their addresses with the lowest last. */
  public final void takeSlots(long[] addresses, int from, int count) {
    for (int i = from + count - 1; i >= from; ) {
      int word = Long.numberOfTrailingZeros(wordsWithBits);
      long bits = availableBits[word];
      long base = addressOf(word << 6);
      for (; bits != 0 && i >= from; bits &= bits - 1) {
        addresses[i--] = base + Long.numberOfTrailingZeros(bits) * slotSize;
      }
      availableBits[word] = bits;
      if (bits == 0) {
        wordsWithBits &= wordsWithBits - 1;
      }
    }
    available -= count;
  }

  /** Makes a slot available again. */
  public final void giveSlot(int slot) {
    availableBits[slot >> 6] |= 1L << slot;
    wordsWithBits |= 1L << (slot >> 6);
    available++;
  }

  private boolean isAvailable(int slot) {
    return (availableBits[slot >> 6] & (1L << slot)) != 0;
  }

  /** Tells whether the page can serve a request: it has a slot, and none is being purged. */
  public final boolean isOpen() {
    return available > 0 && purges == 0;
  }

  /**
   * Closes the page while its next long run of available slots is purged, or returns null.
   *
   * @param refile is run when the page has closed, and again when it has opened
   */
  public final @Nullable Hole claimHole(long from, Runnable refile) {
    for (int first = (int) Math.max(0, Math.ceilDiv(from - start, slotSize)), end;
        first < slots;
        first = end + 1) {
      end = first;
      while (end < slots && isAvailable(end)) {
        end++;
      }
      if (Hole.isWorthPurging(addressOf(first), (end - first) * slotSize)) {
        purges++;
        refile.run();
        return new Hole(
            addressOf(first),
            (end - first) * slotSize,
            () -> {
              purges--;
              refile.run();
            });
      }
    }
    return null;
  }

  /** Shows every slot, with {@code usable} as the size of a live one. */
  public final void walk(BlockVisitor visitor, long usable) {
    for (int slot = 0; slot < slots; slot++) {
      boolean live = state(slot) > FREE;
      visitor.block(addressOf(slot), live ? usable : slotSize, live);
    }
  }

  /** Returns how many slots are not {@link #FREE}, having checked the invariants. */
  public final int verify() {
    int bits = 0;
    int inUse = 0;
    for (int slot = 0; slot < slots; slot++) {
      bits += isAvailable(slot) ? 1 : 0;
      inUse += state(slot) == FREE ? 0 : 1;
      if (isAvailable(slot) && state(slot) != FREE) {
        throw new HeapCorruptedException(
            "the slot at 0x%x is both in use and available".formatted(addressOf(slot)));
      }
    }
    if (bits != available || (isOpen() && list == null)) {
      throw new HeapCorruptedException(
          "the page at 0x%x has lost count of its free slots".formatted(start));
    }
    return inUse;
  }
}
