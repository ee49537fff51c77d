package dev.heapsmith.arrow;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import org.apache.arrow.memory.AllocationManager;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.memory.RootAllocator;

/**
 * Serves Arrow's buffers from a heap, aligned to 64 bytes. When the heap is full, its handler runs,
 * and then Arrow's {@link OutOfMemoryException} is thrown.
 *
 * <p>Arrow reaches memory by raw address, so the heap must outlive every buffer. Arrow also needs
 * {@code --add-opens=java.base/java.nio=ALL-UNNAMED}, whatever its allocator.
 */
public final class HeapAllocationManagerFactory implements AllocationManager.Factory {
  private static final long ALIGNMENT = 64;

  private final Heap heap;
  private final ArrowBuf empty = new ArrowBuf(ReferenceManager.NO_OP, null, 0, 0);

  /** Creates a factory, for a {@link RootAllocator} with a listener or a limit of its own. */
  public HeapAllocationManagerFactory(Heap heap) {
    this.heap = requireNonNull(heap, "heap");
  }

  /**
   * Returns a root allocator on a heap, to be closed before the heap is. It rounds sizes to 64
   * bytes, and not to powers of two.
   */
  public static RootAllocator rootAllocator(Heap heap) {
    return new RootAllocator(
        RootAllocator.configBuilder()
            .allocationManagerFactory(new HeapAllocationManagerFactory(heap))
            .roundingPolicy(size -> Math.max(size, (size + ALIGNMENT - 1) & -ALIGNMENT))
            .build());
  }

  // The block comes first: a manager registers with its allocator as it is constructed.
  @Override
  public AllocationManager create(BufferAllocator accountant, long size) {
    long address = allocate(size);
    try {
      return new Block(accountant, address, size);
    } catch (RuntimeException | Error e) {
      heap.free(address);
      throw e;
    }
  }

  private long allocate(long size) {
    try {
      long address = heap.malloc(size, ALIGNMENT);
      if (address == 0) {
        throw new OutOfMemoryException(heap + " cannot allocate " + size + " bytes");
      }
      return address;
    } catch (HeapExhaustedException e) {
      throw new OutOfMemoryException(e.getMessage(), e);
    }
  }

  @Override
  public ArrowBuf empty() {
    return empty;
  }

  private final class Block extends AllocationManager {
    private final long address;
    private final long size;

    Block(BufferAllocator accountant, long address, long size) {
      super(accountant);
      this.address = address;
      this.size = size;
    }

    /** Arrow takes this off its accounts at release, so it is what was asked for, and no more. */
    @Override
    public long getSize() {
      return size;
    }

    @Override
    protected long memoryAddress() {
      return address;
    }

    @Override
    protected void release0() {
      heap.free(address);
    }
  }
}
