package dev.heapsmith.pool.page;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.core.block.Hole;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Run;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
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
 */
final class SlotPage extends SlotGrid {
  private static final VarHandle REMOTE_GROUPS =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "remoteGroups", VarHandle.class, SlotPage.class, long.class);

  /**
   * Whether any heap has ever had a page that is not flat. A stale value only takes a slow path.
   */
  private static boolean anyIsNotFlat;

  final int slots;

  // The owner's.
  int available;
  int list = PageOwner.UNLISTED;
  @Nullable SlotPage previous;
  @Nullable SlotPage next;

  /** Whether its cache has used it since that last tidied up. */
  boolean used;

  /** Whether compaction wants it emptied. */
  boolean draining;

  /** Whether holes in it are being purged, so that it gives no slot. */
  boolean purging;

  /** Whether a slot has fallen free since its holes were last purged. */
  boolean hasFreshHoles;

  /** When the depot last saw a slot of it fall free. */
  long freeSince;

  private final int groupShift;

  private final long[] availableBits;
  private int firstWordWithBits;
  private volatile long remoteGroups;
  private volatile boolean isSplit;

  /** Creates a page of free slots, of under 4 GiB unless there is only one. */
  SlotPage(Run run, int sizeClass, long stride, long usable) {
    super(run, sizeClass, stride, usable);
    slots = (int) (bytes / stride);
    groupShift = Integer.SIZE - Integer.numberOfLeadingZeros((slots - 1) / Long.SIZE);

    availableBits = new long[Math.ceilDiv(slots, Long.SIZE)];
    Arrays.fill(availableBits, -1);
    availableBits[availableBits.length - 1] = -1L >>> -slots;
    available = slots;
  }

  /** Returns the page in which a slot may start at an address, or null. It needs no lock. */
  static @Nullable SlotPage find(Memory memory, long address) {
    return in(memory.find(address), address);
  }

  /** Like {@link #find}, for a fast path: it returns null where it would have to search. */
  static @Nullable SlotPage findRecent(Memory memory, long address) {
    return in(memory.findRecent(address), address);
  }

  /** Like {@link #findRecent}, for a live slot whose mark lies in an array. */
  static @Nullable SlotPage findLiveNotFlat(Memory memory, long address) {
    // Until there is such a page, the compiler can leave the rest out of every fast path.
    SlotPage page = anyIsNotFlat ? findRecent(memory, address) : null;
    return page != null && page.isLiveInArray(address) ? page : null;
  }

  private static @Nullable SlotPage in(@Nullable HeldChunk chunk, long address) {
    return chunk != null && chunk.runAt(address) instanceof SlotPage page ? page : null;
  }

  /** Returns the cache that owns this, or null if the depot does or it is dissolved. */
  @Nullable ThreadCache cache() {
    PageOwner current = owner;
    return current == null ? null : current.cache;
  }

  /** Lets an address find this page: through its chunk, and if it is flat through the tables. */
  void publish(int heapId) {
    if (!isFlat()) {
      anyIsNotFlat = true;
    }
    chunk.replaceRun(this, lastSlot());
    // These cells let an access skip the scope, which only the heap's own memory can do without.
    setCells(Marks.HEAP, chunk.ownMemory ? heapId : 0, usable);
  }

  /** Returns the slots that are live, on a stack, or waiting to be collected. */
  int taken() {
    return slots - available;
  }

  boolean isSparse() {
    return available > slots / 3;
  }

  /**
   * Ends the page, and stores the addresses of its live slots, which are to become ranges. A thread
   * that frees one meanwhile either wins its mark, or finds the page {@linkplain #isSplit split}.
   * Returns how many there are.
   */
  int split(long[] survivors) {
    isSplit = true;
    int count = 0;
    for (int slot = 0; slot < slots; slot++) {
      long address = addressOf(slot);
      for (int mark = mark(address);
          !isAvailable(slot) && Marks.isLive(mark);
          mark = mark(address)) {
        if (compareAndSetMark(address, mark, Marks.FREE)) {
          survivors[count++] = address;
        }
      }
    }
    dissolve();
    return count;
  }

  /** Tells whether its live slots have become ranges, or are becoming so under the depot's lock. */
  boolean isSplit() {
    // The caller's plain read of a mark must not be put off until after this.
    VarHandle.acquireFence();
    return isSplit;
  }

  /** Returns the live slots, with no lock. It is exact while no call is under way. */
  LongStream liveSlots() {
    return IntStream.range(0, slots)
        .mapToLong(this::addressOf)
        .filter(slot -> Marks.isLive(mark(slot)));
  }

  boolean isEmpty() {
    return available == slots;
  }

  long lastSlot() {
    return addressOf(slots - 1);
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
   * Takes the lowest available slots, and stores them as a {@link ThreadCache} stacks them: the
   * lowest last.
   */
  void takeSlots(long[] stack, int from, int count) {
    long inversion = isFlat() ? 0 : -1;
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
    long inversion = isFlat() ? 0 : -1;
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

  /** Tells the owner, from any thread, that a slot has become REMOTE. */
  void postRemote(long slotAddress) {
    // The owner is read after the note, so a new one either is seen here or collects the slot
    // itself.
    PageOwner current = noteRemote(slotAddress) ? owner : null;
    if (current != null) {
      current.post(this);
    }
  }

  /** Has the next collection look at every slot. */
  void noteAnyRemote() {
    remoteGroups = -1;
  }

  /** Makes the REMOTE slots available, and returns how many. For the owner alone. */
  int collectRemote() {
    if (remoteGroups == 0) {
      return 0;
    }
    long groups = (long) REMOTE_GROUPS.getAndSet(this, 0L);
    // A thread that still saw its group's bit set will not post the page again. So its mark must be
    // read after the bit is cleared, which a plain read need not be on a weakly ordered processor.
    VarHandle.fullFence();
    int count = scanRemote(groups, true);
    // The blocks' next users must see all that was done to them before these frees.
    VarHandle.acquireFence();
    return count;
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

  /** Returns the stretches of available slots that could hold a page of the system's. */
  List<Hole> holes() {
    List<Hole> holes = new ArrayList<>();
    for (int first = 0, end; first < slots; first = end + 1) {
      end = first;
      while (end < slots && isAvailable(end)) {
        end++;
      }
      if (Hole.isWorthPurging(addressOf(first), (end - first) * stride)) {
        holes.add(new Hole(chunk, addressOf(first), (end - first) * stride));
      }
    }
    return holes;
  }

  void walk(BlockVisitor visitor) {
    for (int slot = 0; slot < slots; slot++) {
      boolean live = Marks.isLive(mark(addressOf(slot)));
      visitor.block(addressOf(slot), live ? usable : stride, live);
    }
    if (bytes > slots * stride) {
      visitor.block(addressOf(slots), bytes - slots * stride, false);
    }
  }
}
