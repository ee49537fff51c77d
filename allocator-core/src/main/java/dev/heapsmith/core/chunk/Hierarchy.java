package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A heap's place among heaps that draw on each other, and the arenas that keep it open. A child is
 * a heap that holds a chunk of its parent's. It closes when the parent does, so an arena on a child
 * keeps the parent open too.
 *
 * <p>One lock guards the ties of all heaps, which change only as chunks come and go.
 */
public final class Hierarchy {
  private static final Object TIES = new Object();

  private final Memory memory;
  private final OpenArenas openArenas = new OpenArenas();

  /** Each child, once for each chunk. */
  @GuardedBy("TIES")
  private final Multiset<Hierarchy> children = HashMultiset.create();

  private volatile boolean hasHadChildren;

  /** Set while a close counts the arenas, and for good if it finds none. */
  private volatile boolean shut;

  private volatile @Nullable NestedSource parent;
  private volatile @Nullable Heap innermost;
  private volatile @Nullable Heap outermost;

  Hierarchy(Memory memory) {
    this.memory = memory;
  }

  /** Names the heap, and then each decorator round it. */
  public void introduce(Heap heap) {
    outermost = heap;
    if (innermost == null) {
      innermost = heap;
    }
  }

  void noteParent(@Nullable NestedSource parentSource) {
    parent = parentSource;
  }

  /** Returns the heap that this one last asked for a chunk, or null. */
  public @Nullable Heap parentHeap() {
    NestedSource parentSource = parent;
    return parentSource == null ? null : parentSource.parent();
  }

  /**
   * Becomes a child for as long as it holds a new chunk. Returns false if the parent has closed.
   */
  boolean tryToBorrowFrom(NestedSource parentSource) {
    Hierarchy above = parentSource.hierarchy();
    synchronized (TIES) {
      if (above != null && !above.shut) {
        above.children.add(this);
        above.hasHadChildren = true;
      }
      return above == null || !above.shut;
    }
  }

  void noteReturnedTo(NestedSource parentSource) {
    Hierarchy above = parentSource.hierarchy();
    synchronized (TIES) {
      if (above != null) {
        above.children.remove(this);
      }
    }
  }

  /** Returns the bytes that each open child holds, the largest holder first. */
  public List<AllocationFailure.Child> children() {
    List<Hierarchy> open;
    synchronized (TIES) {
      open = children.elementSet().stream().filter(child -> !child.memory.isClosed()).toList();
    }
    return open.stream()
        .map(
            child ->
                new AllocationFailure.Child(
                    requireNonNull(child.outermost), child.memory.reservedBytes()))
        .sorted(Comparator.comparingLong(AllocationFailure.Child::reservedBytes).reversed())
        .toList();
  }

  /** Returns the children, their children and so on, deepest first. */
  private List<Hierarchy> descendants() {
    if (!hasHadChildren) {
      return List.of();
    }
    // Two heaps that have swapped roles each hold the other's chunks, so this may meet one twice.
    List<Hierarchy> found = new ArrayList<>(List.of(this));
    synchronized (TIES) {
      for (int i = 0; i < found.size(); i++) {
        for (Hierarchy child : found.get(i).children.elementSet()) {
          if (!found.contains(child)) {
            found.add(child);
          }
        }
      }
    }
    return found.subList(1, found.size()).reversed();
  }

  /** Has the descendants give back what they hoard, so that it starves no other heap. */
  void relieveDescendants(Reclaimable.Need need) {
    descendants().forEach(descendant -> descendant.memory.relieve(need));
  }

  /**
   * Returns a number that changes with each free in this heap, or in one that shares its memory.
   */
  public long frees() {
    Set<Hierarchy> ancestors = new HashSet<>();
    Hierarchy root = this;
    for (Hierarchy above = this;
        above != null && ancestors.add(above);
        above = above.parentHierarchy()) {
      root = above;
    }
    return Stream.concat(ancestors.stream(), root.descendants().stream())
        .mapToLong(member -> requireNonNull(member.outermost).stats().frees())
        .sum();
  }

  private @Nullable Hierarchy parentHierarchy() {
    NestedSource parentSource = parent;
    return parentSource == null ? null : parentSource.hierarchy();
  }

  /**
   * Keeps the heap open for an arena, whose segments no other scope guards. Returns what ends that.
   */
  public Runnable lease(boolean shared) {
    OpenArenas.Count count = openArenas.countFor(shared);
    count.add(1);
    if (shut) {
      count.add(-1);
      synchronized (TIES) {
        checkState(!shut, "%s is closed", memory);
        count.add(1);
      }
    }
    return count;
  }

  /** Lets no more arenas open here or on a descendant, or throws if one is open. */
  void shut() {
    synchronized (TIES) {
      List<Hierarchy> open =
          Stream.concat(Stream.of(this), descendants().stream())
              .filter(member -> !member.shut)
              .toList();
      open.forEach(member -> member.shut = true);
      if (open.stream().anyMatch(member -> member.openArenas.any())) {
        open.forEach(member -> member.shut = false);
        throw new IllegalStateException(
            memory + " cannot close while an arena is open on it, or on a heap nested in it");
      }
    }
  }

  /** Closes the heaps whose blocks lie in this one's memory, which is about to go. */
  void closeDescendants() {
    for (Hierarchy descendant : descendants()) {
      if (!descendant.memory.isClosed()) {
        requireNonNull(descendant.innermost).close();
      }
    }
  }

  /** Ends the descendants' scopes. Returns false while I/O holds one. */
  boolean endDescendantsScopes() {
    return descendants().stream().allMatch(descendant -> descendant.memory.endScope());
  }
}
