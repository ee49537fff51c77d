package dev.heapsmith.cli.replay;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.cli.trace.LongMap;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.stream.LongStream;

/**
 * The C library's malloc, by ordinary downcalls.
 *
 * <p>The JVM shares that allocator, so its own statistics would count the compiler's memory too.
 * Reserved bytes here are the pages that the trace's blocks have lain on, less those unmapped
 * since.
 */
@SuppressWarnings("restricted")
final class LibcTarget implements Target {
  private static final int PAGE_SHIFT = 12;
  private static final int GLIBC_IS_MMAPPED = 2;
  private static final int M_TRIM_THRESHOLD = -1;
  private static final int M_MMAP_THRESHOLD = -3;
  private static final int MAX_MMAP_THRESHOLD = 32 << 20;
  private static final Linker LINKER = Linker.nativeLinker();
  private static final boolean IS_GLIBC =
      LINKER.defaultLookup().find("gnu_get_libc_version").isPresent();
  private static final MemorySegment MEMORY = CAllocator.MEMORY;
  private static final CAllocator LIBC = CAllocator.in(LINKER.defaultLookup(), "");

  private final LongMap pages = new LongMap();
  private long peakPages;

  // Size 0 is asked for as 1, because C may answer it with null, or free the block.
  @Override
  public long malloc(long size, long alignment) {
    long bytes = Math.max(1, size);
    return served(
        size,
        alignment <= Alignments.GRANULE
            ? LIBC.malloc(bytes)
            : LIBC.alignedAlloc(alignment, Alignments.up(bytes, alignment)));
  }

  @Override
  public long realloc(long address, long size) {
    return served(size, LIBC.realloc(address, Math.max(1, size)));
  }

  @Override
  public void free(long address) {
    LIBC.free(address);
  }

  private static long served(long size, long address) {
    checkState(address != 0, "malloc cannot allocate %s bytes", size);
    return address;
  }

  @Override
  public MemorySegment view(long address, long size) {
    return MEMORY.asSlice(address, size);
  }

  @Override
  public void touch(long address) {
    MEMORY.set(JAVA_BYTE, address, (byte) 1);
  }

  @Override
  public void noteLive(long address, long size) {
    pagesOf(address, size).forEach(page -> pages.put(page, 0));
    peakPages = Math.max(peakPages, pages.size());
  }

  @Override
  public void noteLeaving(long address, long size) {
    if (IS_GLIBC && (MEMORY.get(JAVA_LONG, address - Long.BYTES) & GLIBC_IS_MMAPPED) != 0) {
      pagesOf(address, size).forEach(pages::remove);
    }
  }

  private static LongStream pagesOf(long address, long size) {
    return LongStream.rangeClosed(address >>> PAGE_SHIFT, (address + size) >>> PAGE_SHIFT);
  }

  /** Our heaps keep their memory between passes, so glibc should not pay to fault it in again. */
  @Override
  public void beginTiming() {
    if (IS_GLIBC) {
      tune(M_TRIM_THRESHOLD, Integer.MAX_VALUE);
      // Setting the one above stops glibc from raising this one by itself.
      tune(M_MMAP_THRESHOLD, MAX_MMAP_THRESHOLD);
    }
  }

  private static void tune(int parameter, int value) {
    MethodHandle mallopt =
        LINKER.downcallHandle(
            LINKER.defaultLookup().findOrThrow("mallopt"),
            FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));
    try {
      checkState((int) mallopt.invokeExact(parameter, value) == 1, "mallopt refuses %s", parameter);
    } catch (Throwable e) {
      throw CAllocator.unchecked(e);
    }
  }

  @Override
  public long reservedBytes() {
    return (long) pages.size() << PAGE_SHIFT;
  }

  @Override
  public long peakReservedBytes() {
    return peakPages << PAGE_SHIFT;
  }
}
