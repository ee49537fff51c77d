package dev.heapsmith.core.source;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Maps and unmaps the addresses of all heaps: in the window of the {@link Tables}, or anywhere. */
final class Regions {
  /** Mapped addresses, of which those from {@code start} to {@code end} are aligned for use. */
  record Region(long mappedAt, long mappedSize, long start, long end, AddressSpace.Use use) {}

  private static final long WIDEST_WINDOW = 1L << 43;

  @GuardedBy("Regions.class")
  private static final FreeRanges window = new FreeRanges();

  /** The regions of closed heaps that a slot's accessor may yet reach. */
  @GuardedBy("Regions.class")
  private static final Map<Reference<?>, List<Region>> deferred = new HashMap<>();

  @GuardedBy("Regions.class")
  private static boolean hasNewDeferred;

  private static final ReferenceQueue<Object> collected = new ReferenceQueue<>();

  static {
    window.give(Tables.START, Tables.AVAILABLE ? Tables.START + WIDEST_WINDOW : 0);
  }

  private Regions() {}

  /** Returns a new region with room for {@code size} aligned bytes, or null. */
  static synchronized @Nullable Region map(long size, long alignment, AddressSpace.Use use) {
    return afterReclaiming(() -> tryToMap(size, alignment, use));
  }

  private static synchronized @Nullable Region afterReclaiming(Supplier<@Nullable Region> attempt) {
    for (Reference<?> owner = collected.poll(); owner != null; owner = collected.poll()) {
      unmapDeferred(owner);
    }
    Region region = attempt.get();
    if (region == null && hasNewDeferred) {
      // Addresses have run out, as under ulimit -v. Once for each close, so that refusals stay
      // fast.
      hasNewDeferred = false;
      System.gc();
      List.copyOf(deferred.keySet()).stream()
          .filter(owner -> owner.refersTo(null))
          .forEach(Regions::unmapDeferred);
      region = attempt.get();
    }
    return region;
  }

  private static synchronized void unmapDeferred(Reference<?> owner) {
    requireNonNullElse(deferred.remove(owner), List.<Region>of()).forEach(Regions::unmap);
  }

  private static synchronized @Nullable Region tryToMap(
      long size, long alignment, AddressSpace.Use use) {
    // So that no page of the tables describes two heaps, and each can go back with its own.
    long unit = Math.max(alignment, Tables.SPAN_OF_A_PAGE);
    long bytes = Alignments.up(size, Tables.SPAN_OF_A_PAGE);
    Region inWindow = use.forSlots() ? tryToMapInWindow(bytes, unit, use, Posix::mapAt) : null;
    if (inWindow != null) {
      return inWindow;
    }
    long address = Posix.map(bytes + unit);
    long start = Alignments.up(address, unit);
    return address == 0 ? null : new Region(address, bytes + unit, start, start + bytes, use);
  }

  private static synchronized @Nullable Region tryToMapInWindow(
      long bytes, long alignment, AddressSpace.Use use, BiPredicate<Long, Long> mapAt) {
    long address = window.take(bytes, alignment);
    if (address != 0 && Tables.widenTo(address + bytes) && mapAt.test(address, bytes)) {
      return new Region(address, bytes, address, address + bytes, use);
    }
    window.give(address, address == 0 ? 0 : address + bytes);
    return null;
  }

  /** See {@link Tabled#view}. */
  @SuppressWarnings("restricted")
  static synchronized MemorySegment view(MemorySegment mapping, Arena arena) {
    long bytes = Alignments.up(mapping.byteSize(), Tables.SPAN_OF_A_PAGE);
    // The second mapping would replace whatever lay there, so a blank one makes sure of the place.
    Region region =
        afterReclaiming(
            () ->
                tryToMapInWindow(
                    bytes,
                    Tables.SPAN_OF_A_PAGE,
                    new AddressSpace.Use(true, false),
                    Posix::mapSparse));
    if (region == null) {
      return mapping;
    } else if (!Posix.mapAgain(mapping.address(), mapping.byteSize(), region.start)) {
      unmap(region);
      return mapping;
    }
    MemorySegment.Scope scope = arena.scope();
    return MemorySegment.ofAddress(region.start)
        .reinterpret(
            mapping.byteSize(),
            arena,
            _ -> {
              Posix.mapSparseOver(region.start, bytes);
              Tables.drop(region.start, region.end);
              unmapAll(List.of(region), scope, false);
            });
  }

  /**
   * Unmaps a closed heap's regions. Slots in the window are reached with no scope, so an accessor
   * that raced with the close may still be on its way to one. But it holds its heap, and so those
   * regions stay until the collector has found that nothing holds {@code owner}. So do all regions
   * of a heap that has lent memory to another.
   */
  static synchronized void unmapAll(List<Region> regions, Object owner, boolean hasLent) {
    Map<Boolean, List<Region>> byDeferred =
        regions.stream()
            .collect(Collectors.partitioningBy(region -> hasLent || Tables.covers(region.start)));
    deferred.put(new PhantomReference<>(owner, collected), requireNonNull(byDeferred.get(true)));
    hasNewDeferred = true;
    requireNonNull(byDeferred.get(false)).forEach(Regions::unmap);
  }

  private static synchronized void unmap(Region region) {
    Posix.unmap(region.mappedAt, region.mappedSize);
    if (Tables.covers(region.start)) {
      window.give(region.start, region.end);
    }
  }
}
