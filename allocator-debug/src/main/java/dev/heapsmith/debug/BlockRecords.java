package dev.heapsmith.debug;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Maps;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.monitor.CallSite;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a debug heap knows of its live and quarantined blocks. */
final class BlockRecords {
  /** A key that can be reused for a lookup, so that an accessor makes no object. */
  private static final class Address {
    long value;

    Address(long value) {
      this.value = value;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Address address && address.value == value;
    }

    @Override
    public int hashCode() {
      return Long.hashCode(value >>> 4);
    }
  }

  private final String heap;

  private final Map<Address, GuardedBlock> live = new HashMap<>();
  private final Address sought = new Address(0);
  private final Quarantine quarantine = new Quarantine();
  private final Usage usage = new Usage();
  private @Nullable HeapCorruptedException unreported;
  private boolean visiting;

  /** How many blocks have gone from the quarantine to the inner heap. */
  final AtomicLong released = new AtomicLong();

  BlockRecords(String heap) {
    this.heap = heap;
  }

  synchronized void add(GuardedBlock block) {
    live.put(new Address(block.address()), block);
    usage.allocated(block.size());
  }

  /**
   * Returns the live block at an address. {@code use} says what the caller wanted, for the error.
   */
  synchronized GuardedBlock live(long address, String use, Supplier<CallSite> caller) {
    checkState(!visiting, "a visitor may not call %s while it walks it", heap);
    sought.value = address;
    GuardedBlock block = live.get(sought);
    if (block != null) {
      return block;
    }
    GuardedBlock freed = quarantine.freedAt(address);
    if (freed == null) {
      throw new InvalidBlockException(
          "%s has no live block at 0x%x: it is inside a block, is not this heap's, or was freed long ago"
              .formatted(heap, address));
    }
    throw new InvalidBlockException(
        "%s in %s: %s%s%s"
            .formatted(
                use.equals("free") ? "double free" : use + " after free",
                heap,
                freed,
                freed.history(),
                caller.get().describe("now passed to " + use)));
  }

  /** Moves a live block to the quarantine, unless it is damaged. */
  synchronized void free(long address, CallSite caller) {
    GuardedBlock block = live(address, "free", () -> caller);
    check(block);
    remove(block);
    block.freed = caller;
    Bulk.fill(block.segment, Guards.FREED);
    quarantine.add(block);
  }

  /** Forgets a live block. */
  synchronized void remove(GuardedBlock block) {
    sought.value = block.address();
    if (!live.remove(sought, block)) {
      throw new InvalidBlockException(
          heap + " has no " + block + ": another thread has just freed it");
    }
    usage.freed(block.size());
  }

  /** Undoes {@link #remove}. */
  synchronized GuardedBlock restore(GuardedBlock block) {
    live.put(new Address(block.address()), block);
    usage.add(0, 1, block.size());
    return block;
  }

  /**
   * Frees the oldest blocks of the quarantine in the inner heap, until it holds no more than some
   * bytes, and notes any damage for {@link #throwNoted}.
   */
  void release(long keepBytes, Heap inner) {
    for (GuardedBlock block; (block = takeOldest(keepBytes)) != null; ) {
      try {
        inner.free(block.innerAddress());
      } catch (HeapCorruptedException innerDamage) {
        // The inner heap has kept the block, and will have repaired itself by the next time.
        requarantine(block, innerDamage);
        return;
      }
      released.incrementAndGet();
    }
  }

  /** Like {@link #release}, but no thread finds a block that has left and is not yet free. */
  synchronized void releaseAtomically(long keepBytes, Heap inner) {
    release(keepBytes, inner);
  }

  private synchronized @Nullable GuardedBlock takeOldest(long keepBytes) {
    if (!quarantine.isOver(keepBytes)) {
      return null;
    }
    // An Error from the inner heap's free leaves in doubt whether it freed, and so leaks the block.
    Headroom.ensureWithHeapAside();
    GuardedBlock leaving = quarantine.removeOldest();
    note(leaving);
    return leaving;
  }

  private synchronized void requarantine(GuardedBlock block, HeapCorruptedException why) {
    quarantine.add(block);
    unreported = unreported != null ? unreported : why;
  }

  /** Looks at every block, noting any damage that has not been reported. */
  synchronized void noteAll() {
    live.values().forEach(this::note);
    quarantine.blocks().forEach(this::note);
  }

  private void note(GuardedBlock block) {
    if (unreported == null && !block.reported) {
      unreported = block.damage(heap);
    }
  }

  synchronized void throwNoted() {
    HeapCorruptedException damage = unreported;
    unreported = null;
    if (damage != null) {
      throw new HeapCorruptedException(String.valueOf(damage.getMessage()));
    }
  }

  synchronized void check(GuardedBlock block) {
    HeapCorruptedException damage = block.damage(heap);
    if (damage != null) {
      block.reported = true;
      throw damage;
    }
  }

  synchronized void checkAll() {
    throwNoted();
    live.values().forEach(this::check);
    quarantine.blocks().forEach(this::check);
  }

  synchronized List<GuardedBlock> liveAfter(long serial) {
    return live.values().stream().filter(block -> block.serial > serial).toList();
  }

  synchronized HeapStats.Builder describe(HeapStats.Builder stats) {
    return usage.describe(stats);
  }

  /** Runs a walk of the inner heap, which shows each block as its owner sees it. */
  synchronized void translate(Consumer<BlockVisitor> innerWalk, BlockVisitor visitor) {
    checkState(!visiting, "a visitor may not call %s while it walks it", heap);
    Map<Long, GuardedBlock> byInnerAddress =
        Maps.uniqueIndex(live.values(), GuardedBlock::innerAddress);
    visiting = true;
    try {
      innerWalk.accept(
          new BlockVisitor() {
            @Override
            public void chunk(long address, long size) {
              visitor.chunk(address, size);
            }

            @Override
            public void block(long address, long size, boolean used) {
              GuardedBlock block = byInnerAddress.get(address);
              visitor.block(
                  block == null ? address : block.address(),
                  block == null ? size : block.size(),
                  block != null);
            }
          });
    } finally {
      visiting = false;
    }
  }
}
