package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.core.source.Tables;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A heap's parent, and the heaps that draw on it. What one hoards must not starve another. */
public final class Family {
  private final Chunks chunks;
  private final ScopedValue<Boolean> visiting = ScopedValue.newInstance();

  @GuardedBy("this")
  private final Set<Chunks> children = Collections.newSetFromMap(new WeakHashMap<>());

  private volatile boolean hasChildren;
  private volatile boolean hasForeignMemory;

  /** Where the newest chunk came from, whatever sources wrap it. */
  private volatile @Nullable NestedSource lender;

  private volatile @Nullable Heap heap;

  Family(Chunks chunks) {
    this.chunks = chunks;
  }

  /** Names the heap as its users know it, for a parent's handler. The outermost comes last. */
  public void introduce(Heap outermost) {
    heap = outermost;
  }

  /** Takes note of a new chunk. */
  void noteChunk(HeldChunk chunk) {
    hasForeignMemory = hasForeignMemory || !chunk.ownMemory;
    lender = chunk.lender;
    Chunks parent = chunk.lender == null ? null : chunk.lender.chunks();
    if (parent != null) {
      parent.family.adopt(chunks);
    }
  }

  public boolean hasChildren() {
    return hasChildren;
  }

  private synchronized void adopt(Chunks child) {
    children.add(child);
    hasChildren = true;
  }

  /**
   * Tells whether every block may be reached with no scope, as its addresses outlast any access.
   */
  public boolean staysMapped() {
    return Tables.AVAILABLE && !hasForeignMemory;
  }

  /** Tells whether any chunk has lain outside the heap's own address space. */
  public boolean hasForeignMemory() {
    return hasForeignMemory;
  }

  @Nullable NestedSource parent() {
    return chunks.calls.source() instanceof NestedSource direct ? direct : lender;
  }

  /** Returns the heap that this one draws on, or null. */
  public @Nullable Heap parentHeap() {
    NestedSource parent = parent();
    return parent == null ? null : parent.parent();
  }

  /** Returns the bytes that each open child holds, the largest holder first. */
  public List<AllocationFailure.Child> children() {
    return openChildren().stream()
        .map(child -> child.family.heap)
        // A child takes its min-size before it has been introduced.
        .filter(Objects::nonNull)
        .map(child -> new AllocationFailure.Child(child, child.stats().reservedBytes()))
        .sorted(Comparator.comparingLong(AllocationFailure.Child::reservedBytes).reversed())
        .toList();
  }

  void relieveChildren(Tenant.Need need) {
    visitChildren(
        child -> {
          child.purger.intrude(
              () -> {
                child.reclaim(need);
                child.purger.release(chunk -> true, Long.MAX_VALUE);
              });
          return 0;
        });
  }

  /** Returns a number that changes with each free, here or in a heap that shares our parent. */
  public long frees() {
    NestedSource parent = parent();
    Chunks above = parent == null ? null : parent.chunks();
    return above == null || visiting.isBound()
        ? freesHereAndBelow()
        : freesHereAndBelow() + ScopedValue.where(visiting, true).call(above.family::frees);
  }

  private long freesHereAndBelow() {
    long frees = visitChildren(child -> child.family.freesHereAndBelow());
    synchronized (chunks) {
      chunks.mend();
      for (int i = 0; i < chunks.tenants.size(); i++) {
        frees += chunks.tenants.get(i).frees();
      }
    }
    return frees;
  }

  // Two heaps that have swapped roles each hold the other's chunks; stop at the second visit.
  private long visitChildren(ToLongFunction<Chunks> action) {
    return !hasChildren || visiting.isBound()
        ? 0
        : ScopedValue.where(visiting, true)
            .call(() -> openChildren().stream().mapToLong(action).sum());
  }

  private synchronized List<Chunks> openChildren() {
    children.removeIf(Chunks::isClosed);
    return List.copyOf(children);
  }
}
