package dev.heapsmith.cache;

import com.google.common.math.LongMath;
import dev.heapsmith.handles.file.HeapFile;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;

/**
 * The wall clock in milliseconds, except that it never goes back, which would lengthen every
 * lifetime. When the wall clock steps back, this one runs ahead of it from then on. A file records
 * by how much.
 */
final class SteadyClock {
  private record Reading(long wall, long lead) {}

  private final InstantSource wall;
  private final @Nullable HeapFile file;
  private volatile Reading last;

  SteadyClock(InstantSource wall, @Nullable HeapFile file) {
    this.wall = wall;
    this.file = file;
    last =
        new Reading(
            wall.millis(), file == null ? 0 : Math.max(0, file.get(HeapFile.Word.CLOCK_LEAD)));
  }

  long now() {
    Reading known = last;
    Reading current = wall.millis() == known.wall ? known : update();
    return LongMath.saturatedAdd(current.wall, current.lead);
  }

  long lead() {
    return last.lead;
  }

  /** Under the lock, a reading that is lower than the last is a step and no race. */
  private synchronized Reading update() {
    long millis = wall.millis();
    long step = Math.max(0, last.wall - millis);
    last = new Reading(millis, last.lead + step);
    if (step > 0 && file != null) {
      file.set(HeapFile.Word.CLOCK_LEAD, last.lead);
    }
    return last;
  }
}
