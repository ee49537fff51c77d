package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.front.Readers;
import dev.heapsmith.core.front.RetiredBlocks;
import java.time.Duration;

/**
 * Deferred frees, for a structure whose readers take no lock. A writer unlinks a block and retires
 * it. The block keeps its bytes until every read that began before has ended, and is then freed.
 *
 * {@snippet :
 * try (var _ = epochs.read()) {                        // a reader
 *   long node = heap.getAcquire(JAVA_LONG, root, 0);
 *   value = heap.get(JAVA_LONG, node, 0);
 * }
 * if (heap.compareAndSet(JAVA_LONG, root, 0, old, fresh)) {  // a writer
 *   epochs.retire(old);
 * }
 * }
 *
 * <p>Blocks are freed in batches by the threads that retire, by a timer, and by a request that the
 * heap would otherwise refuse. Such a request waits up to a second for other threads' reads before
 * the error handler is called.
 */
public final class Epochs implements AutoCloseable {
  /** An open read. */
  public interface Read extends AutoCloseable {
    /**
     * Ends the read. Call it once: the object may stand for the thread's other reads too.
     *
     * @throws IllegalStateException if the calling thread has no such read open
     */
    @Override
    void close();
  }

  private final Heap heap;
  private final Readers readers = new Readers();
  private final RetiredBlocks retired;

  private Epochs(Heap heap) {
    this.heap = heap;
    retired = RetiredBlocks.attachTo(heap, readers);
  }

  /**
   * Creates epochs for a heap's blocks. A heap may have several, and the reads of one hold back
   * only what is retired through that one.
   *
   * @throws IllegalArgumentException if the heap has {@code thread-safe=false}
   */
  public static Epochs of(Heap heap) {
    checkArgument(
        heap.config().threadSafe(),
        "%s has thread-safe=false, but retired blocks are freed on any thread",
        heap);
    return new Epochs(heap);
  }

  /**
   * Begins a read on the calling thread. Reads nest, and a thread may block inside one. A read ends
   * when it is closed, or when its thread ends.
   *
   * @throws IllegalStateException after {@link #close}
   */
  public Read read() {
    return readers.enter();
  }

  /**
   * Frees a block once each read that began before this call has ended. No later read may be able
   * to find the block, so unlink it first. Ignores 0.
   *
   * <p>It may be called inside a read or outside. While more than 4 MiB are retired, it waits up to
   * 100 ms for other threads' reads.
   *
   * @throws InvalidBlockException if the block is not live, is retired already, or is an arena's
   * @throws IllegalStateException after {@link #close}
   */
  public void retire(long address) {
    if (address != 0) {
      retired.add(address);
    }
  }

  /** Returns the usable bytes of the blocks that are retired and not yet freed. */
  public long retiredBytes() {
    return retired.bytes();
  }

  /**
   * Returns how long the oldest open read has lasted, or zero if none is open. A read takes its
   * start from a clock that a timer sets, so this may be about 50 ms too long.
   */
  public Duration oldestReadAge() {
    return readers.oldestAge();
  }

  /** Returns the heap whose blocks these epochs free. */
  public Heap heap() {
    return heap;
  }

  /**
   * Frees all retired blocks, and leaves the heap open. Does nothing the second time. If the heap
   * has thrown from a deferred free, as {@code debug} does for an overrun, this throws that.
   *
   * @throws IllegalStateException while a read is open; nothing has changed then
   */
  @Override
  public void close() {
    retired.close();
  }
}
