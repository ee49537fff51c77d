package dev.heapsmith.cache;

import com.google.common.math.LongMath;
import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.HeapFile.Word;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gives a file's entries the {@code expireAfterWrite} that a deployment has added or shortened,
 * counted from now, as no entry knows when it was written.
 *
 * <p>An entry that was put with no lifetime is <i>undated</i>: its block has no room for a
 * deadline. So all such entries share one in the file's header, where no restart renews it. A cache
 * that has a usual lifetime adds no undated entry.
 */
final class Deadlines {
  private final long ofUndated;

  /** In milliseconds: the longest usual lifetime that a dated entry may have. */
  private final long usualLifetime;

  // The deadlines of an entry that is put now, by the usual lifetime and by the former one.
  private final long usual;
  private final long former;

  Deadlines(@Nullable HeapFile file, @Nullable Duration lifetime, long now) {
    long formerLifetime = file == null ? 0 : file.get(Word.USUAL_LIFETIME);
    long noted = file == null ? 0 : file.get(Word.DEADLINE_OF_UNDATED);
    usualLifetime = lifetime == null ? formerLifetime : TimeUnit.MILLISECONDS.convert(lifetime);
    usual = after(now, lifetime);
    former = LongMath.saturatedAdd(now, formerLifetime);
    ofUndated = lifetime == null || noted == 0 ? usual : Math.min(noted, usual);
  }

  /** Returns the deadline of a new entry. Any lifetime, however long, makes it a dated one. */
  static long after(long now, @Nullable Duration lifetime) {
    return lifetime == null
        ? Entry.NEVER
        : Math.min(
            Entry.NEVER - 1, LongMath.saturatedAdd(now, TimeUnit.MILLISECONDS.convert(lifetime)));
  }

  long ofUndated() {
    return ofUndated;
  }

  /** Leaves alone an entry that outlasts the former usual lifetime, and so has one of its own. */
  void shorten(Entry entry) {
    if (usual < former
        && entry.isDated()
        && usual < entry.deadline()
        && entry.deadline() <= former) {
      entry.setDeadline(usual);
    }
  }

  /** Follows the last {@link #shorten}, so that a kill before it has the next open try again. */
  void noteIn(HeapFile file) {
    file.write(Word.DEADLINE_OF_UNDATED, ofUndated);
    file.write(Word.USUAL_LIFETIME, usualLifetime);
  }

  void noteIn(FileCopy copy) {
    copy.set(Word.DEADLINE_OF_UNDATED, ofUndated);
    copy.set(Word.USUAL_LIFETIME, usualLifetime);
  }
}
