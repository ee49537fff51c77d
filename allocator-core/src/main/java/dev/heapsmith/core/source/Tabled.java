package dev.heapsmith.core.source;

import dev.heapsmith.MemorySource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A file that is one heap's source. Its chunks lie in a {@link #view}, and so in no other heap's
 * block. Where the {@link Tables} cover them, they may hold the marks of their slots.
 */
public interface Tabled extends MemorySource {

  /**
   * Returns the bytes of a writable mapping of a file, at addresses that the tables cover if the
   * system allows that. The JDK cannot be told where to map a file.
   *
   * <p>If the result is not {@linkplain MemorySegment#isMapped the mapping itself}, its addresses
   * stay mapped for as long as it is reachable. When the arena closes, blank pages take the place
   * of the file's.
   *
   * @param arena the mapping's
   */
  static MemorySegment view(MemorySegment mapping, Arena arena) {
    return Tables.AVAILABLE ? Regions.view(mapping, arena) : mapping;
  }
}
