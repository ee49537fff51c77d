package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.source.Tables;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A run of equal slots. Its owner alone takes and frees them, with plain stores. Any other thread
 * frees by marking the slot {@link Marks#REMOTE}, for the owner to collect.
 *
 * <pre>
 * a slot is available &lt;=&gt; its bit is set in availableBits; then its mark is FREE
 * a slot is REMOTE     =&gt; its group's bit is set in remoteGroups, or is about to be
 * remoteGroups != 0    =&gt; the page is in its owner's inbox, or is about to be
 * </pre>
 *
 * <p>A FREE slot that is not available is on a cache's stack. If the owner and another thread free
 * one block at once, the owner's FREE may land on the other's REMOTE. Then only the owner's free
 * counts, and the slot is handed out once.
 *
 * <p>The marks of a <em>flat</em> page lie in the {@link Tables}. Those of any other lie in an
 * array here.
 */
final class SlotPage implements Run {
  /** Keeps the marks off the cache lines of neighbouring objects, which other threads use. */
  private static final int PADDING = 56;

  private static final VarHandle MARK = MethodHandles.arrayElementVarHandle(byte[].class);
  private static final VarHandle REMOTE_GROUPS =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "remoteGroups", VarHandle.class, SlotPage.class, long.class);

  final HeldChunk chunk;
  final MemorySegment memory;
  final int sizeClass;
  final long stride;
  final long usable;
  final int slots;

  /** Null once the page is dissolved. It changes under the heap's lock. */
  volatile @Nullable PageOwner owner;

  /** Each power of two that a block in it has asked for. */
  long alignments;

  // The owner's.
  int available;
  int list = PageOwner.UNLISTED;
  @Nullable SlotPage previous;
  @Nullable SlotPage next;

  /** Whether its cache has used it since that last tidied up. */
  boolean used;

  /** Whether compaction wants it emptied. */
  boolean draining;

  /** Whether a hole in it is being purged, so that it gives no slot. */
  boolean purging;

  /** When the depot last saw a slot of it fall free. */
  long freeSince;

  private final long start;
  private final long bytes;
  private final long reciprocal;
  private final int table;
  private final int groupShift;
  private final byte @Nullable [] marks;
  private final long[] availableBits;
  private int firstWordWithBits;
  private volatile long remoteGroups;

  /** The bytes in which a slot may start; 0 once it is dissolved. */
  private long extent;

  /** Creates a page of free slots, of under 4 GiB unless there is only one. */
  SlotPage(HeldChunk chunk, long start, long bytes, int sizeClass, long stride, long usable) {
    this.chunk = chunk;
    memory = chunk.memory();
    this.start = start;
    this.bytes = bytes;
    this.sizeClass = sizeClass;
    this.stride = stride;
    this.usable = usable;
    reciprocal = Math.ceilDiv(1L << 32, stride);
    slots = (int) (bytes / stride);
    extent = (slots - 1) * stride + 1;
    table = Marks.tableFor(stride);
    groupShift = Integer.SIZE - Integer.numberOfLeadingZeros((slots - 1) / Long.SIZE);
    boolean flat =
        chunk.ownMemory
            && Tables.covers(start)
            && Tables.covers(start + bytes)
            && table >= 0
            && usable <= Marks.MAX_USABLE;
    marks = flat ? null : new byte[slots + 2 * PADDING];
    availableBits = new long[Math.ceilDiv(slots, Long.SIZE)];
    Arrays.fill(availableBits, -1);
    availableBits[availableBits.length - 1] = -1L >>> -slots;
    available = slots;
  }

  @Override
  public long start() {
    return start;
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public long liveBytes() {
    return (slots - available) * stride;
  }

  boolean isFlat() {
    return marks == null;
  }

  boolean isEmpty() {
    return available == slots;
  }

  /** Tells whether a slot of this page could start at an address. */
  boolean covers(long address) {
    return Long.compareUnsigned(address - start, extent) < 0;
  }

  long addressOf(int slot) {
    return start + slot * stride;
  }

  long lastSlot() {
    return addressOf(slots - 1);
  }

  /** Returns the slot of an address that is known to start one. */
  int slotAt(long address) {
    // Exact for multiples of the stride below 2^32, and far cheaper than a division.
    return (int) (((address - start) * reciprocal) >>> 32);
  }

  /**
   * Returns the mark of the slot that starts at any address at all, or else FREE. Whoever was given
   * a block has seen the write that made it live.
   */
  int markAt(long address) {
    return covers(address) && addressOf(slotAt(address)) == address ? mark(address) : Marks.FREE;
  }

  /**
   * Tells whether this page is not flat, and a live slot that is no sample starts at any address at
   * all.
   */
  boolean isLiveInArray(long address) {
    byte[] array = marks;
    int slot = slotAt(address);
    // The padding reads as FREE, so the array's own bounds are the only ones to check.
    int index = PADDING + slot;
    return array != null
        && addressOf(slot) == address
        && index >= 0
        && index < array.length
        && array[index] < 0;
  }

  private byte mark(long slotAddress) {
    return marks == null ? Tables.mark(slotAddress, table) : marks[PADDING + slotAt(slotAddress)];
  }

  void setMark(long slotAddress, int mark) {
    if (marks == null) {
      Tables.setMark(slotAddress, table, mark);
    } else {
      marks[PADDING + slotAt(slotAddress)] = (byte) mark;
    }
  }

  boolean compareAndSetMark(long slotAddress, int expected, int mark) {
    return marks == null
        ? Tables.compareAndSetMark(slotAddress, table, expected, mark)
        : MARK.compareAndSet(marks, PADDING + slotAt(slotAddress), (byte) expected, (byte) mark);
  }

  /** Writes one half of the cells in which a slot starts, if this page is flat. */
  void setCells(int half, int id, long value) {
    if (marks == null) {

      long step = Math.max(stride, Run.CELL);
      for (long address = start; address <= lastSlot(); address += step) {
        Tables.setCell(address, half + 1, Marks.detail(value, table));
        Tables.setCell(address, half, id);
      }
    }
  }

  /** Ends the page, whose slots are all free. A stale reference then finds no slot in it. */
  void dissolve() {
    extent = 0;
    owner = null;
    setCells(Marks.HEAP, 0, 0);
    setCells(Marks.OWNER, 0, 0);
  }

  /** Takes the lowest available slot, and returns its address. There must be one. */
  long takeSlot() {
    while (availableBits[firstWordWithBits] == 0) {
      firstWordWithBits++;
    }
    long bits = availableBits[firstWordWithBits];
    availableBits[firstWordWithBits] = bits & (bits - 1);
    available--;
    return addressOf((firstWordWithBits << 6) + Long.numberOfTrailingZeros(bits));
  }

  /**
   * Takes the lowest available slots, and stores them as a {@link Cache} stacks them: the lowest
   * last.
   */
  void takeSlots(long[] stack, int from, int count) {
    long inversion = marks == null ? 0 : -1;
    int word = firstWordWithBits;
    for (int i = from + count - 1; i >= from; word++) {
      long bits = availableBits[word];
      long base = addressOf(word << 6);
      for (; bits != 0 && i >= from; bits &= bits - 1) {
        stack[i--] = (base + Long.numberOfTrailingZeros(bits) * stride) ^ inversion;
      }
      availableBits[word] = bits;
    }
    firstWordWithBits = word - 1;
    available -= count;
  }

  /**
   * Makes FREE slots available again: the stack's from one index up, for as long as they are this
   * page's. Returns how many.
   */
  int giveSlots(long[] stack, int from, int end) {
    long inversion = marks == null ? 0 : -1;
    long[] bits = availableBits;
    int lowest = slots;
    int i = from;
    for (; i < end && covers(stack[i] ^ inversion); i++) {
      int slot = slotAt(stack[i] ^ inversion);
      bits[slot >> 6] |= 1L << slot;
      lowest = Math.min(lowest, slot);
    }
    firstWordWithBits = Math.min(firstWordWithBits, lowest >> 6);
    available += i - from;
    return i - from;
  }

  /** Makes a FREE slot available again. */
  void giveSlot(int slot) {
    availableBits[slot >> 6] |= 1L << slot;
    firstWordWithBits = Math.min(firstWordWithBits, slot >> 6);
    available++;
  }

  private boolean isAvailable(int slot) {
    return (availableBits[slot >> 6] & (1L << slot)) != 0;
  }

  /**
   * Notes, from any thread, that a slot has become REMOTE. Returns whether the page must be posted.
   */
  boolean noteRemote(long slotAddress) {
    // If the bit is still set after our mark, whoever clears it will see the mark.
    long group = 1L << (slotAt(slotAddress) >> groupShift);
    return (remoteGroups & group) == 0 && (long) REMOTE_GROUPS.getAndBitwiseOr(this, group) == 0;
  }

  /** Has the next collection look at every slot. */
  void noteAnyRemote() {
    remoteGroups = -1;
  }

  /** Makes the REMOTE slots available, and returns how many. For the owner alone. */
  int collectRemote() {
    return remoteGroups == 0 ? 0 : scanRemote((long) REMOTE_GROUPS.getAndSet(this, 0L), true);
  }

  /** Counts the slots that wait to be collected. */
  int countRemote() {
    return scanRemote(remoteGroups, false);
  }

  private int scanRemote(long groups, boolean collect) {
    int count = 0;
    for (long left = groups; left != 0; left &= left - 1) {
      int first = Long.numberOfTrailingZeros(left) << groupShift;
      for (int slot = first, end = Math.min(slots, first + (1 << groupShift)); slot < end; slot++) {
        if (mark(addressOf(slot)) == Marks.REMOTE) {
          count++;
          if (collect) {
            setMark(addressOf(slot), Marks.FREE);
            giveSlot(slot);
          }
        }
      }
    }
    return count;
  }

  /** Derives the other records from the marks, for a page of which no slot is on a stack. */
  void recount() {
    Arrays.fill(availableBits, 0);
    available = 0;
    list = PageOwner.UNLISTED;
    purging = chunk.holeRun == this;
    for (int slot = 0; slot < slots; slot++) {
      if (mark(addressOf(slot)) == Marks.FREE) {
        giveSlot(slot);
      }
    }
    noteAnyRemote();
  }

  /** Tells whether the records agree with the marks, for a page of which no slot is on a stack. */
  boolean isSound() {
    int bits = 0;
    for (int slot = 0; slot < slots; slot++) {
      bits += isAvailable(slot) ? 1 : 0;
      if (isAvailable(slot) != (mark(addressOf(slot)) == Marks.FREE)) {
        return false;
      }
    }
    return bits == available;
  }

  // Only the depot's pages are the heap's lock's to change.
  @Override
  public void claimHole(long from) {
    PageOwner current = owner;
    if (current == null || current.cache != null) {
      return;
    }
    for (int first = (int) Math.max(0, Math.ceilDiv(from - start, stride)), end;
        first < slots;
        first = end + 1) {
      end = first;
      while (end < slots && isAvailable(end)) {
        end++;
      }
      if (HeldChunk.isWorthPurging(addressOf(first), (end - first) * stride)) {
        chunk.holeSize = (end - first) * stride;
        chunk.holeStart = addressOf(first);
        chunk.holeRun = this;
        purging = true;
        current.file(this);
        return;
      }
    }
  }

  @Override
  public void reopenHole() {
    purging = false;
    requireNonNull(owner).file(this);
  }

  @Override
  public void walk(BlockVisitor visitor) {
    for (int slot = 0; slot < slots; slot++) {
      boolean live = Marks.isLive(mark(addressOf(slot)));
      visitor.block(addressOf(slot), live ? usable : stride, live);
    }
    if (bytes > slots * stride) {
      visitor.block(addressOf(slots), bytes - slots * stride, false);
    }
  }
}
