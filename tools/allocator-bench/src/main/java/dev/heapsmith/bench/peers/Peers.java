package dev.heapsmith.bench.peers;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import dev.heapsmith.netty.HeapByteBufAllocator;
import io.netty.buffer.AdaptiveByteBufAllocator;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** The allocators, by name. A C library's name takes {@code -critical} for critical downcalls. */
public final class Peers {
  /** The system property that holds the path of mimalloc 3, which has no usual place. */
  public static final String MIMALLOC3 = "bench.mimalloc3";

  public static final List<String> NETTY = List.of("netty-adaptive", "netty-pooled");
  public static final List<String> NATIVE =
      Stream.of("glibc", "jemalloc", "mimalloc2", "mimalloc3")
          .flatMap(name -> Stream.of(name, name + "-critical"))
          .toList();

  private Peers() {}

  public static Slots.Factory open(String name) {
    return switch (name) {
      case "slab", "tlsf", "freelist" -> on(HeapConfig.load("bench").toBuilder().type(name));
      case "tlsf-unsynchronised" -> on(HeapConfig.builder("bench").type("tlsf").threadSafe(false));
      case "object-pool" -> ObjectPoolSlots::new;
      case "netty-adaptive" -> on(new AdaptiveByteBufAllocator(true, true));
      case "netty-pooled" -> on(new PooledByteBufAllocator(true));
      case "netty-on-slab" -> on(new HeapByteBufAllocator(Heaps.open("bench")));
      case "arrow" -> on(new RootAllocator());
      case "arrow-on-slab" -> on(HeapAllocationManagerFactory.rootAllocator(Heaps.open("bench")));
      case "arena" -> ArenaSlots::new;
      default -> count -> new NativeSlots(library(name), count);
    };
  }

  /** Returns why an allocator cannot run here, if it cannot. */
  public static Optional<String> obstacle(String name) {
    try {
      if (NATIVE.contains(name)) {
        library(name).open();
      }
      return Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.of("missing: cannot load " + library(name).file());
    }
  }

  private static NativeSlots.Library library(String name) {
    boolean critical = name.endsWith("-critical");
    return switch (name.replace("-critical", "")) {
      case "glibc" -> new NativeSlots.Library("", "", critical);
      case "jemalloc" -> new NativeSlots.Library("libjemalloc.so.2", "", critical);
      case "mimalloc2" -> new NativeSlots.Library("libmimalloc.so.2", "mi_", critical);
      case "mimalloc3" ->
          new NativeSlots.Library(
              System.getProperty(MIMALLOC3, "libmimalloc.so.3"), "mi_", critical);
      default -> throw new IllegalArgumentException("no allocator is named " + name);
    };
  }

  private static Slots.Factory on(HeapConfig.Builder config) {
    Heap heap = Heaps.create(config.build());
    return count -> new HeapSlots(heap, count);
  }

  private static Slots.Factory on(ByteBufAllocator allocator) {
    return count -> new NettySlots(allocator, count);
  }

  private static Slots.Factory on(BufferAllocator allocator) {
    return count -> new ArrowSlots(allocator, count);
  }
}
