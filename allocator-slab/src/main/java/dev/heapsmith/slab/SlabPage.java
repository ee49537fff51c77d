package dev.heapsmith.slab;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.pool.page.SlotPage;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A page of one size class. Its owner alone takes and frees its slots, with plain stores. Any other
 * thread frees by marking the slot {@link #REMOTE}, for the owner to collect.
 *
 * <pre>
 * a slot is REMOTE    =&gt;  its group's bit is set in remoteGroups, or is about to be
 * remoteGroups != 0   &lt;=&gt; the page is in one inbox, or is about to be
 * </pre>
 *
 * <p>If the owner and another thread free one block at once, the owner's store of FREE may land on
 * the other's REMOTE. Then only the owner's free counts, and the slot is handed out once.
 */
final class SlabPage extends SlotPage {
  /** The state of a live slot that asked for no special alignment. */
  static final byte LIVE = liveState(Alignments.GRANULE);

  private static final byte REMOTE = -1;
  private static final VarHandle REMOTE_GROUPS =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "remoteGroups", VarHandle.class, SlabPage.class, long.class);

  final int sizeClass;

  /** How many slots of this class a cache may stack. */
  final int stackDepth;

  /** Null once the page has gone back to TLSF. */
  volatile @Nullable PageOwner owner;

  /** The owner, if that is a cache. A racy read is a hint, to be checked inside that cache. */
  @Nullable Cache cache;

  @Nullable SlabPage nextInInbox;

  /** When it last came to the depot. */
  long depositTick;

  private final int groupShift;
  private volatile long remoteGroups;

  SlabPage(Chunk chunk, long start, long bytes, int sizeClass) {
    super(chunk, start, bytes, SizeClasses.size(sizeClass));
    this.sizeClass = sizeClass;
    stackDepth = Cache.depthOf(sizeClass);
    groupShift = Integer.SIZE - Integer.numberOfLeadingZeros((slots() - 1) / Long.SIZE);
  }

  /** Returns the state of a live slot, which remembers the alignment for reallocation. */
  static byte liveState(long alignment) {
    return (byte) Long.numberOfTrailingZeros(Math.max(alignment, Alignments.GRANULE));
  }

  long alignmentOf(int liveSlot) {
    return 1L << Math.max(LIVE, state(liveSlot));
  }

  /** Frees a slot from any thread. Returns false if it was not live. */
  boolean freeRemotely(int slot) {
    byte state = state(slot);
    if (state <= FREE || !compareAndSetState(slot, state, REMOTE)) {
      return false;
    }
    // If the bit is still set after our mark, whoever clears it will see the mark.
    long group = 1L << (slot >> groupShift);
    if ((remoteGroups & group) == 0 && (long) REMOTE_GROUPS.getAndBitwiseOr(this, group) == 0) {
      postToOwner();
    }
    return true;
  }

  void postToOwner() {
    PageOwner current = owner;
    if (current != null) {
      current.post(this);
    }
  }

  /** Makes the remotely freed slots available, and returns how many. For the owner alone. */
  int collectRemote() {
    return scanRemote((long) REMOTE_GROUPS.getAndSet(this, 0L), true);
  }

  /** Counts the slots that wait to be collected. */
  int countRemote() {
    return scanRemote(remoteGroups, false);
  }

  private int scanRemote(long groups, boolean collect) {
    int count = 0;
    for (long left = groups; left != 0; left &= left - 1) {
      int first = Long.numberOfTrailingZeros(left) << groupShift;
      for (int slot = first, end = Math.min(slots(), first + (1 << groupShift));
          slot < end;
          slot++) {
        if (stateVolatile(slot) == REMOTE) {
          count++;
          if (collect) {
            setState(slot, FREE);
            giveSlot(slot);
          }
        }
      }
    }
    return count;
  }
}
