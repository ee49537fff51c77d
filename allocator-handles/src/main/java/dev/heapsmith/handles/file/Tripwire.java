package dev.heapsmith.handles.file;

import dev.heapsmith.core.source.Bits;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;

/**
 * Notices that another program has written over an open file, as when a backup is restored. No lock
 * keeps such a program out, and the addresses that the heap holds then lead to other blocks.
 *
 * <p>Most backups bring another header. One that was made of the open file does not, but {@code cp}
 * first cuts the file to nothing, and the system then drops even a private copy of its first page.
 */
final class Tripwire {
  private final long sumAddress;
  private final long headerSum;
  private final MemorySegment privateCopy;
  private final Runnable onTrip;
  private volatile boolean hasTripped;

  /** Watches a file whose header is not to change while it is mapped. */
  Tripwire(LockedFile file, Mapping mapping, Runnable onTrip) throws IOException {
    this.onTrip = onTrip;
    sumAddress = mapping.view().address() + Header.OWN_SUM;
    headerSum = mapping.view().get(Records.WORD, Header.OWN_SUM);
    privateCopy = file.map(FileChannel.MapMode.PRIVATE, Header.PAGE, mapping.arena());
    privateCopy.set(Records.WORD, Header.OWN_SUM, ~headerSum);
  }

  /**
   * Tells whether the file is mapped and our own. While it is empty, the JVM throws an error.
   *
   * @param memory any that holds the mapping's view
   */
  boolean isIntact(MemorySegment memory) {
    try {
      return privateCopy.get(Records.WORD, Header.OWN_SUM) == ~headerSum
          && Bits.get(memory, Records.WORD, Long.BYTES, sumAddress) == headerSum;
    } catch (IllegalStateException unmapped) {
      return false;
    }
  }

  /** Returns what to throw for a file that is not intact. */
  IllegalStateException trip() {
    if (privateCopy.scope().isAlive()) {
      hasTripped = true;
      onTrip.run();
    }
    return new IllegalStateException(
        hasTripped
            ? "another program has written over the heap's file"
            : "the heap's file is closed");
  }
}
