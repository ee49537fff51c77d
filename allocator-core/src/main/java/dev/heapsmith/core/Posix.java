package dev.heapsmith.core;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.google.common.base.Throwables;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandle;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@code mmap}, {@code munmap} and {@code madvise} on 64-bit Linux and macOS. */
@SuppressWarnings("restricted")
final class Posix implements VirtualMemory {
  private static final Logger log = LoggerFactory.getLogger(Posix.class);
  private static final boolean MAC = System.getProperty("os.name", "").startsWith("Mac");

  // From <sys/mman.h>. Linux's differ on MIPS, Alpha and PA-RISC, which isSupported leaves out.
  private static final int PROT_READ_WRITE = 0x1 | 0x2;
  private static final int MAP_PRIVATE = 0x2;
  private static final int MAP_ANONYMOUS = MAC ? 0x1000 : 0x20;
  private static final long MAP_FAILED = -1;
  private static final int LINUX_MADV_DONTNEED = 4;
  private static final int MAC_MADV_FREE = 5;

  private final StructLayout callState = Linker.Option.captureStateLayout();
  private final long errnoOffset =
      callState.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
  private final MethodHandle mmap =
      link("mmap", JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG);
  private final MethodHandle munmap = link("munmap", JAVA_INT, JAVA_LONG, JAVA_LONG);
  private final MethodHandle madvise = link("madvise", JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT);
  private final long pageSize =
      call("getpagesize", state -> (int) link("getpagesize", JAVA_INT).invokeExact(state));

  static boolean isSupported() {
    return (MAC || System.getProperty("os.name", "").equals("Linux"))
        && Set.of("amd64", "x86_64", "aarch64", "ppc64le", "riscv64", "s390x")
            .contains(System.getProperty("os.arch", ""));
  }

  @Override
  public long pageSize() {
    return pageSize;
  }

  @Override
  public long map(long size) {
    long address =
        call(
            "mmap",
            state ->
                (long)
                    mmap.invokeExact(
                        state, 0L, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L));
    return address == MAP_FAILED ? 0 : address;
  }

  @Override
  public boolean unmap(long address, long size) {
    return call("munmap", state -> (int) munmap.invokeExact(state, address, size)) == 0;
  }

  @Override
  public boolean discard(MemorySegment pages) {
    int advice = MAC ? MAC_MADV_FREE : LINUX_MADV_DONTNEED;
    return call(
            "madvise", state -> (int) madvise.invokeExact(state, pages, pages.byteSize(), advice))
        == 0;
  }

  private interface Call {
    long invoke(MemorySegment callState) throws Throwable;
  }

  /** Makes a call that reports failure as -1 and {@code errno}. */
  private long call(String name, Call call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(callState);
      long result = call.invoke(state);
      if (result == -1) {
        log.debug("{} failed with errno {}", name, state.get(JAVA_INT, errnoOffset));
      }
      return result;
    } catch (Throwable e) {
      Throwables.throwIfUnchecked(e);
      throw new AssertionError(e);
    }
  }

  private static MethodHandle link(String name, MemoryLayout result, MemoryLayout... arguments) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name),
        FunctionDescriptor.of(result, arguments),
        Linker.Option.captureCallState("errno"));
  }
}
