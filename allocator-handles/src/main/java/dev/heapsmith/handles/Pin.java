package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Keeps a block where it is, and its memory valid even if its handle is freed, until {@link
 * #close}.
 */
public abstract class Pin implements AutoCloseable {
  private static final VarHandle CLOSED =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "closed", VarHandle.class, Pin.class, boolean.class);

  private final MemorySegment segment;
  private volatile boolean closed;

  /** For the classes that make pins. */
  protected Pin(MemorySegment segment) {
    this.segment = segment;
  }

  /** Returns exactly the block's bytes. Once the pin is closed, they may be another block's. */
  public final MemorySegment segment() {
    checkState(!closed, "this pin is closed");
    return segment;
  }

  /** Ends the pin, from any thread. Does nothing the second time. */
  @Override
  public final void close() {
    if (CLOSED.compareAndSet(this, false, true)) {
      try {
        unpin();
      } catch (VirtualMachineError e) {
        closed = false;
        throw e;
      }
    }
  }

  /**
   * Lets the block move or go. It is called once, or again if it throws a {@link
   * VirtualMachineError}.
   */
  protected abstract void unpin();
}
