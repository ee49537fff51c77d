package dev.heapsmith.handles;

import dev.heapsmith.core.source.Bits;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Work on some bytes of a block, at an address in some memory. The constants are no lambdas, whose
 * extra frame would put the JDK's own beyond the depth that the compiler inlines.
 */
@SuppressWarnings("UnnecessaryAnonymousClass")
interface Access {
  Access GET =
      new Access() {
        @Override
        public long apply(
            MemorySegment memory, ValueLayout as, long bytes, long address, long key) {
          return Bits.get(memory, as, (int) bytes, address);
        }
      };

  Access SET =
      new Access() {
        @Override
        public long apply(
            MemorySegment memory, ValueLayout as, long bytes, long address, long bits) {
          Bits.set(memory, as, (int) bytes, address, bits);
          return 0;
        }
      };

  long apply(MemorySegment memory, ValueLayout as, long bytes, long address, long value);
}
