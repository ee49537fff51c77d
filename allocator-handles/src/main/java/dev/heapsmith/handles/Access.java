package dev.heapsmith.handles;

import com.google.common.collect.Maps;
import dev.heapsmith.core.source.Atomic;
import dev.heapsmith.core.source.Bits;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Map;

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
            MemorySegment memory,
            ValueLayout as,
            long bytes,
            long address,
            long key,
            long expected) {
          return Bits.get(memory, as, (int) bytes, address);
        }
      };

  Access SET =
      new Access() {
        @Override
        public long apply(
            MemorySegment memory,
            ValueLayout as,
            long bytes,
            long address,
            long bits,
            long expected) {
          Bits.set(memory, as, (int) bytes, address, bits);
          return 0;
        }
      };

  Map<Atomic, Access> ATOMIC =
      Maps.immutableEnumMap(
          Maps.toMap(
              List.of(Atomic.values()),
              kind ->
                  (memory, as, _, address, value, expected) ->
                      kind.apply(memory, as, address, value, expected)));

  long apply(
      MemorySegment memory, ValueLayout as, long bytes, long address, long value, long expected);
}
