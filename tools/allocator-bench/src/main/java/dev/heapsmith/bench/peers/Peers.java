package dev.heapsmith.bench.peers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import dev.heapsmith.bench.caches.Reopening;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.netty.HeapByteBufAllocator;
import io.netty.buffer.AdaptiveByteBufAllocator;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/**
 * The allocators, by name. A C library's name takes {@code -critical} for critical downcalls. A
 * heap is written as {@code compare --heap} writes it, and takes {@code -segment} for writes
 * through segments, {@code -buffers} for NIO buffers, and {@code -mixed} to let other strategies
 * run in its JVM first.
 */
public final class Peers {
  /** The system property that holds the path of mimalloc 3, which has no usual place. */
  public static final String MIMALLOC3 = "bench.mimalloc3";

  private static final Pattern NATIVE =
      Pattern.compile("(glibc|jemalloc|mimalloc[23])(-critical)?");
  private static final Pattern HEAP = Pattern.compile("^(.*?)(-segment|-buffers)?(-mixed)?$");

  /** A file needs a limit, and under one each block in memory needs a trailer. */
  private static final String LIMITED = "slab,max-size=1g";

  private Peers() {}

  public static Slots.Factory open(String name) {
    if (NATIVE.matcher(name).matches()) {
      NativeSlots.Library library = library(name);
      return count -> new NativeSlots(library, count);
    } else if (name.startsWith("netty")) {
      ByteBufAllocator allocator = netty(name);
      return count -> new NettySlots(allocator, count);
    } else if (name.startsWith("arrow")) {
      BufferAllocator allocator = arrow(name);
      return count -> new ArrowSlots(allocator, count);
    }
    return switch (name) {
      case "object-pool" -> ObjectPoolSlots.factory();
      case "handles", "handles-limited", "handles-in-file" -> {
        Handles handles = handles(name);
        yield count -> new HandleSlots(handles, count);
      }
      case "lwjgl" -> LwjglSlots.factory();
      case "yardstick" -> YardstickSlots::new;
      case "arena" -> ArenaSlots::new;
      case "direct-buffers" -> count -> new BufferSlots(null, count);
      default -> on(heap(name), name);
    };
  }

  private static Slots.Factory on(Heap heap, String name) {
    if (name.contains("-buffers")) {
      return count -> new BufferSlots(heap, count);
    }
    return name.contains("-segment")
        ? count -> new HeapSlots.BySegment(heap, count)
        : count -> new HeapSlots(heap, count);
  }

  public static Handles handles(String name) {
    return name.equals("handles-in-file")
        ? Reopening.inScratchFile(file -> Handles.open(file, config(LIMITED)))
        : Handles.create(config(name.equals("handles") ? "slab" : LIMITED));
  }

  public static Heap heap(String name) {
    if (name.endsWith("-mixed")) {
      useOtherStrategies();
    }
    return Heaps.create(config(name));
  }

  public static HeapConfig config(String name) {
    String spec = HEAP.matcher(name).replaceFirst("$1");
    HeapConfig.Builder config = HeapConfig.load("bench").toBuilder();
    new Contestant(spec.equals("pool") ? "pool,block-size=64" : spec)
        .settings()
        .forEach(config::option);
    return config.build();
  }

  /** Lets the compiler see all strategies in all shared code, from another call site. */
  private static void useOtherStrategies() {
    List<Heap> heaps = Stream.of("tlsf", "freelist", "pool", "slab").map(Peers::heap).toList();
    for (int i = 0; i < 200_000; i++) {
      Heap heap = heaps.get(i % heaps.size());
      long address = heap.malloc(64);
      heap.segment(address).set(JAVA_BYTE, 0, heap.get(JAVA_BYTE, address, 1));
      heap.set(JAVA_BYTE, address, 0, (byte) 1);
      heap.free(address);
    }
  }

  public static ByteBufAllocator netty(String name) {
    return switch (name) {
      case "netty-adaptive" -> new AdaptiveByteBufAllocator(true, true);
      case "netty-pooled" -> new PooledByteBufAllocator(true);
      default -> new HeapByteBufAllocator(heap(name.replace("netty-on-", "")));
    };
  }

  public static BufferAllocator arrow(String name) {
    return name.equals("arrow")
        ? new RootAllocator()
        : HeapAllocationManagerFactory.rootAllocator(heap(name.replace("arrow-on-", "")));
  }

  /** Tells whether an allocator can run here. */
  public static boolean isPresent(String name) {
    try {
      if (NATIVE.matcher(name).matches()) {
        library(name).open();
      }
      return !name.equals("lwjgl") || LwjglSlots.loadMimalloc();
    } catch (IllegalArgumentException cannotLoad) {
      return false;
    }
  }

  private static NativeSlots.Library library(String name) {
    boolean critical = name.endsWith("-critical");
    return switch (name.replace("-critical", "")) {
      case "glibc" -> new NativeSlots.Library("", "", critical, NativeTrim::glibc);
      case "jemalloc" ->
          new NativeSlots.Library("libjemalloc.so.2", "", critical, NativeTrim::jemalloc);
      case "mimalloc2" ->
          new NativeSlots.Library("libmimalloc.so.2", "mi_", critical, NativeTrim::mimalloc);
      default ->
          new NativeSlots.Library(
              System.getProperty(MIMALLOC3, "libmimalloc.so.3"),
              "mi_",
              critical,
              NativeTrim::mimalloc);
    };
  }
}
