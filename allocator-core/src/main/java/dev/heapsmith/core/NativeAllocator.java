package dev.heapsmith.core;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import com.google.common.reflect.Reflection;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.source.ThreadDetacher;
import dev.heapsmith.core.sync.OutOfLine;
import dev.heapsmith.core.sync.UpcallWatchdog;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongBinaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * C's allocation functions on a heap, for libraries that take them as pointers. Their memory then
 * has the heap's limit, handler, profiler and checks.
 *
 * <p>Any thread may call them: a virtual one, one that C has started, or one that is running its
 * destructors. They never throw into C: a request that fails for any reason gives {@code NULL}, and
 * sets no {@code errno}. A pointer that is no live block is logged and counted. Blocks are aligned
 * to 16 bytes, and a size of 0 gives a distinct one.
 *
 * <p>As with any upcall, the JVM aborts if a call cannot enter Java: from an {@code atexit} handler
 * or a destructor of the main thread's, which run after the JVM has ended; from a thread with too
 * little stack (give C's threads 256 KiB); or from a thread that must first be attached while the
 * Java heap is full.
 *
 * <p>C holds raw addresses, so the heap and the arena must outlive the library's use of them.
 */
public final class NativeAllocator {
  private static final Logger log = LoggerFactory.getLogger(NativeAllocator.class);

  private final Heap heap;
  private final AtomicLong badFrees = new AtomicLong();
  private final AtomicBoolean hasWarned = new AtomicBoolean();
  private final MemorySegment malloc;
  private final MemorySegment calloc;
  private final MemorySegment realloc;
  private final MemorySegment free;
  private final MemorySegment usableSize;

  private NativeAllocator(Heap heap, Arena arena) {
    this.heap = requireNonNull(heap, "heap");
    // An upcall may lack the stack or the Java heap for this.
    Reflection.initialize(ThreadDetacher.class, UpcallWatchdog.class);
    FunctionDescriptor ofOne = FunctionDescriptor.of(JAVA_LONG, JAVA_LONG);
    FunctionDescriptor ofTwo = ofOne.appendArgumentLayouts(JAVA_LONG);
    malloc = pointerTo((size, _) -> allocate(size), ofOne, arena);
    calloc = pointerTo(this::allocateZeroed, ofTwo, arena);
    realloc = pointerTo(this::resize, ofTwo, arena);
    free = pointerTo((address, _) -> release(address), FunctionDescriptor.ofVoid(JAVA_LONG), arena);
    usableSize = pointerTo((address, _) -> address == 0 ? 0 : heap.sizeOf(address), ofOne, arena);
  }

  /** Makes function pointers that live as long as the arena. */
  public static NativeAllocator of(Heap heap, Arena arena) {
    return new NativeAllocator(heap, arena);
  }

  /** Returns {@code void *malloc(size_t size)}. */
  public MemorySegment malloc() {
    return malloc;
  }

  /** Returns {@code void *calloc(size_t count, size_t size)}. */
  public MemorySegment calloc() {
    return calloc;
  }

  /**
   * Returns {@code void *realloc(void *block, size_t size)}. After {@code NULL} the block is
   * intact.
   */
  public MemorySegment realloc() {
    return realloc;
  }

  /** Returns {@code void free(void *block)}. */
  public MemorySegment free() {
    return free;
  }

  /** Returns {@code size_t malloc_usable_size(void *block)}, which gives 0 for no live block. */
  public MemorySegment usableSize() {
    return usableSize;
  }

  /**
   * Returns how often a function was given a pointer that is neither {@code NULL} nor a live block.
   */
  public long badFrees() {
    return badFrees.get();
  }

  // A size_t from 2^63 up is negative here, and too large for any heap.

  private long allocate(long size) {
    return heap.malloc(size < 0 ? Long.MAX_VALUE : size, Alignments.GRANULE);
  }

  private long allocateZeroed(long count, long size) {
    long bytes =
        LongMath.saturatedMultiply(
            count < 0 ? Long.MAX_VALUE : count, size < 0 ? Long.MAX_VALUE : size);
    return heap.allocate(bytes, Alignments.GRANULE).address();
  }

  private long resize(long address, long size) {
    return address == 0 ? allocate(size) : heap.realloc(address, size < 0 ? Long.MAX_VALUE : size);
  }

  private long release(long address) {
    heap.free(address);
    return 0;
  }

  @SuppressWarnings("restricted")
  private MemorySegment pointerTo(
      LongBinaryOperator function, FunctionDescriptor descriptor, Arena arena) {
    LongBinaryOperator guarded = (first, second) -> callGuarded(function, first, second);
    MethodHandle target = OutOfLine.handleOf(guarded);
    target =
        descriptor.argumentLayouts().size() == 1
            ? MethodHandles.insertArguments(target, 1, 0L)
            : target;
    return Linker.nativeLinker()
        .upcallStub(target.asType(descriptor.toMethodType()), descriptor, arena);
  }

  // Whatever leaves an upcall ends the JVM.
  @SuppressWarnings("EmptyCatch")
  private long callGuarded(LongBinaryOperator function, long first, long second) {
    long result = 0;
    try {
      int upcall = UpcallWatchdog.enter();
      try {
        ThreadDetacher.detachAtExit();
        UpcallWatchdog.ensureWatching();
        result = function.applyAsLong(first, second);
      } catch (Throwable failure) {
        report(failure);
      } finally {
        UpcallWatchdog.exit(upcall);
      }
    } catch (Throwable noRoomToSaySo) {
      // The stack or the Java heap is full.
    }
    return result;
  }

  private void report(Throwable failure) {
    if (!(failure instanceof HeapExhaustedException refused)) {
      badFrees.addAndGet(failure instanceof InvalidBlockException ? 1 : 0);
      log.error("A call from native code to {} has failed", heap, failure);
    } else if (refused.reason() == AllocationFailure.Reason.TOO_LARGE
        && !hasWarned.getAndSet(true)) {
      // No free would help, so the heap may not suit the library at all.
      log.warn("Native code has been given NULL: {}", refused.getMessage());
    }
  }
}
