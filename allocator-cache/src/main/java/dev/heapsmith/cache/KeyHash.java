package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import com.dynatrace.hash4j.hashing.ByteAccess;
import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * PolymurHash, which is universal: whoever does not know the seed cannot choose keys that collide.
 */
final class KeyHash {
  private static final ValueLayout.OfInt INT =
      JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final ValueLayout.OfLong LONG =
      JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

  // The library's own lies in a part of its jar that is lost when jars are merged.
  private static final ByteAccess<MemorySegment> SEGMENTS =
      new ByteAccess<>() {
        @Override
        public byte getByte(MemorySegment memory, long offset) {
          return memory.get(JAVA_BYTE, offset);
        }

        @Override
        public int getInt(MemorySegment memory, long offset) {
          return memory.get(INT, offset);
        }

        @Override
        public long getLong(MemorySegment memory, long offset) {
          return memory.get(LONG, offset);
        }
      };

  private final Hasher64 hasher;

  KeyHash(long seed) {
    hasher = Hashing.polymurHash2_0(0, seed);
  }

  long of(byte[] key) {
    return hasher.hashBytesToLong(key);
  }

  long of(Entry entry) {
    return hasher.hashBytesToLong(entry.memory(), entry.keyStart(), entry.keyLength(), SEGMENTS);
  }
}
