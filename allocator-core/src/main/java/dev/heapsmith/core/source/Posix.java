package dev.heapsmith.core.source;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.sync.Failures;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The system calls, of Linux and macOS on x86-64 and AArch64. Addresses and sizes are whole pages.
 */
@SuppressWarnings("restricted")
public final class Posix {
  private static final String ARCH = System.getProperty("os.arch", "");
  private static final boolean MAC = System.getProperty("os.name", "").startsWith("Mac");
  static final boolean LINUX = System.getProperty("os.name", "").equals("Linux");

  // From <sys/mman.h>, for x86-64 and AArch64. Other architectures have other numbers.
  private static final int PROT_READ_WRITE = 0x1 | 0x2;
  private static final int MAP_PRIVATE_ANONYMOUS = 0x2 | (MAC ? 0x1000 : 0x20);
  private static final int MAP_FIXED = 0x10;
  private static final int MAP_NORESERVE = 0x4000;
  private static final int MAP_FIXED_NOREPLACE = 0x10_0000;
  private static final long MAP_FAILED = -1;
  private static final int MREMAP_MAYMOVE_FIXED = 0x1 | 0x2;
  private static final int MADV_DONTNEED = 4;
  private static final int MADV_HUGEPAGE = 14;
  private static final int MADV_NOHUGEPAGE = 15;
  private static final int MADV_DONTDUMP = 16;
  private static final int MADV_COLD = 20;
  private static final int MADV_DONTNEED_LOCKED = 24;
  private static final int MEMBARRIER_PRIVATE_EXPEDITED = 8;
  private static final int MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 16;

  /** The pages whose residence one call asks for. */
  private static final int PAGES_PER_QUERY = 16 * 1024;

  /** Every address, with no scope; or none, where the system or the JVM does not allow that. */
  public static final MemorySegment EVERYTHING = everything();

  /** Whether the methods of this class may be called. */
  public static final boolean AVAILABLE = EVERYTHING.byteSize() > 0;

  // Linking takes long, so all functions share one shape. These ABIs pass six words in registers.
  private static final @Nullable MethodHandle CALL =
      AVAILABLE
          ? Linker.nativeLinker()
              .downcallHandle(
                  FunctionDescriptor.of(
                      JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG))
          : null;

  /** For functions that return at once, which the JVM calls with no change of state. */
  private static final @Nullable MethodHandle QUICK_CALL =
      AVAILABLE
          ? Linker.nativeLinker()
              .downcallHandle(
                  FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                  Linker.Option.critical(false))
          : null;

  private static final MemorySegment MMAP = find("mmap");
  private static final MemorySegment MUNMAP = find("munmap");
  private static final MemorySegment MREMAP = LINUX ? find("mremap") : MemorySegment.NULL;
  private static final MemorySegment MADVISE = find("madvise");
  private static final MemorySegment MINCORE = find("mincore");
  private static final MemorySegment SYSCALL = find("syscall");
  private static final MemorySegment MEMSET = find("memset");
  private static final MemorySegment MEMCPY = find("memcpy");
  private static final MemorySegment PTHREAD_SELF = find("pthread_self");

  /** The system's page size. The property lets a test stand in for a system with larger pages. */
  public static final long PAGE =
      Long.getLong(
          "dev.heapsmith.test.pageSize",
          AVAILABLE ? (int) call(find("getpagesize"), 0, 0, 0, 0, 0) : 4096);

  private Posix() {}

  private static MemorySegment everything() {
    try {
      return (MAC || LINUX) && Set.of("amd64", "x86_64", "aarch64").contains(ARCH)
          ? MemorySegment.NULL.reinterpret(Long.MAX_VALUE)
          : MemorySegment.NULL;
    } catch (IllegalCallerException nativeAccessIsDenied) {
      return MemorySegment.NULL;
    }
  }

  static MemorySegment find(String name) {
    return AVAILABLE ? Linker.nativeLinker().defaultLookup().findOrThrow(name) : MemorySegment.NULL;
  }

  /**
   * Returns its argument, which is mostly {@link #EVERYTHING}. Every call passes this test, so the
   * compiler trusts its profile, and goes on with a constant even if a rare path before it might
   * have found other memory.
   */
  @SuppressWarnings("MemorySegmentReferenceEquality")
  public static MemorySegment folded(MemorySegment memory) {
    return memory == EVERYTHING ? EVERYTHING : memory;
  }

  /** Returns the address of new pages, or 0. They are not huge, whatever the system's default. */
  static long map(long size) {
    return map(0, size, 0);
  }

  /**
   * Maps pages that are mostly never written, and that no core dump needs, if their place is free.
   */
  static boolean mapSparse(long start, long size) {
    boolean mapped = mapAt(start, size, MAP_NORESERVE);
    if (mapped) {
      advise(start, size, MADV_DONTDUMP);
    }
    return mapped;
  }

  /** Puts such pages in the place of others. */
  static void mapSparseOver(long start, long size) {
    checkState(
        map(start, size, MAP_FIXED | MAP_NORESERVE) == start,
        "the system cannot replace a mapping");
  }

  /** Maps pages at a given place, if that is free. */
  static boolean mapAt(long start, long size) {
    return mapAt(start, size, 0);
  }

  private static boolean mapAt(long start, long size, int flags) {
    long address = map(start, size, flags | MAP_FIXED_NOREPLACE);
    if (address != start && address != 0) {
      // Before Linux 4.17 the place is only a hint.
      unmap(address, size);
    }
    return address == start;
  }

  private static long map(long hint, long size, int flags) {
    long address = call(MMAP, hint, size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS | flags, -1);
    if (address == MAP_FAILED) {
      return 0;
    }
    setHuge(address, size, false);
    return address;
  }

  /** Maps a shared mapping's pages a second time, in the place of others. It needs Linux. */
  static boolean mapAgain(long from, long size, long to) {
    return call(MREMAP, from, 0, size, MREMAP_MAYMOVE_FIXED, to) == to;
  }

  static void unmap(long address, long size) {
    call(MUNMAP, address, size, 0, 0, 0);
  }

  /** Returns the bytes of the resident pages that a range touches. */
  public static long residentBytes(long from, long to) {
    long pages = 0;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment flags = arena.allocate(PAGES_PER_QUERY);
      for (long start = Alignments.down(from, PAGE); start < to; start += PAGES_PER_QUERY * PAGE) {
        long count = Math.min(PAGES_PER_QUERY, Math.ceilDiv(to - start, PAGE));
        boolean answered = (int) call(MINCORE, start, count * PAGE, flags.address(), 0, 0) == 0;
        for (long page = 0; answered && page < count; page++) {
          pages += flags.get(JAVA_BYTE, page) & 1;
        }
      }
    }
    return pages * PAGE;
  }

  /** Drops the whole pages between any two addresses, if there are any. They then read as zero. */
  static boolean drop(long from, long to) {
    long start = Alignments.up(from, PAGE);
    long size = Alignments.down(to, PAGE) - start;
    // After mlockall the first advice fails, and the second needs Linux 5.18. On macOS any advice
    // leaves the pages in the process's footprint. Mapping new pages over them works everywhere.
    return size > 0
        && (advise(start, size, MADV_DONTNEED)
            || advise(start, size, MADV_DONTNEED_LOCKED)
            || map(start, size, MAP_FIXED) == start);
  }

  /**
   * Takes the whole pages between two addresses of a file's shared mapping out of the process. The
   * file keeps their contents. Returns whether there were any, and the system could do that.
   */
  public static boolean unload(long from, long to) {
    long start = Alignments.up(from, PAGE);
    long size = Alignments.down(to, PAGE) - start;
    return AVAILABLE && size > 0 && advise(start, size, MADV_DONTNEED);
  }

  private static boolean advise(long address, long size, int advice) {
    assert advice != MADV_DONTNEED || (address | size) % PAGE == 0;
    return LINUX && (int) call(MADVISE, address, size, advice, 0, 0) == 0;
  }

  /**
   * Breaks up the huge page round an address. If only part of one is dropped, a container stays
   * charged for all of it until the kernel is short of memory.
   */
  static void splitHugePage(long address) {
    advise(address, PAGE, MADV_COLD);
  }

  /** Asks for transparent huge pages, or rules them out. */
  static void setHuge(long address, long size, boolean huge) {
    advise(address, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  }

  /**
   * Returns a number for the system's thread that runs the caller, virtual or not; or 0 if unknown.
   */
  public static long currentCarrier() {
    return AVAILABLE ? quickCall(PTHREAD_SELF, 0, 0, 0) : 0;
  }

  /** Returns once every thread of the process has passed a full fence. */
  public static void fenceAllThreads() {
    if (!membarrier(MEMBARRIER_PRIVATE_EXPEDITED)
        && !(membarrier(MEMBARRIER_REGISTER_PRIVATE_EXPEDITED)
            && membarrier(MEMBARRIER_PRIVATE_EXPEDITED))) {
      // To close this, the JVM synchronises with every thread. It is a hundred times slower.
      Arena.ofShared().close();
    }
  }

  private static boolean membarrier(int command) {
    return AVAILABLE && LINUX && syscall(324, 283, command, 0, 0, 0, 0) == 0;
  }

  /** Makes a call of Linux that not every C library has a function for, by its two numbers. */
  static long syscall(int onX86, int onArm, long a, long b, long c, long d, long e) {
    return call(SYSCALL, ARCH.equals("aarch64") ? onArm : onX86, a, b, c, d, e);
  }

  /**
   * Zeroes a range of any alignment. It must be short, as the JVM reaches no safepoint meanwhile.
   */
  static void zero(long address, long size) {
    quickCall(MEMSET, address, 0, size);
  }

  /** Copies a few bytes, which must stay mapped meanwhile. */
  static void copy(long from, long to, long size) {
    quickCall(MEMCPY, to, from, size);
  }

  static long quickCall(MemorySegment function, long a, long b, long c) {
    try {
      return (long) requireNonNull(QUICK_CALL).invokeExact(function, a, b, c);
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }

  static long call(MemorySegment function, long a, long b, long c, long d, long e) {
    return call(function, a, b, c, d, e, 0);
  }

  private static long call(MemorySegment function, long a, long b, long c, long d, long e, long f) {
    try {
      return (long) requireNonNull(CALL).invokeExact(function, a, b, c, d, e, f);
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }
}
