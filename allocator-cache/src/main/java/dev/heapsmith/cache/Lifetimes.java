package dev.heapsmith.cache;

import com.google.common.math.LongMath;
import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.HeapFile.Word;
import dev.heapsmith.handles.file.Records;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Works out the entries' deadlines.
 *
 * <p>Under {@code expireAfterAccess} each read moves an entry's deadline. Such an entry has a
 * <i>trailer</i> behind its value: the deadline that it was written with, which no read moves it
 * past.
 *
 * <p>A file's entries get a lifetime that a deployment has added or shortened, counted from the
 * opening, as none knows when it was written. One that was put with no lifetime is <i>undated</i>:
 * its block has no room for a deadline. All of those share one in the file's header, where no
 * restart renews it.
 */
final class Lifetimes {
  private final SteadyClock clock;
  private final @Nullable Records records;
  private final @Nullable Duration afterAccess;
  private final long openedAt;
  private final long ofUndated;

  /** In milliseconds: the longest usual lifetime that a dated entry may have. */
  private final long usualLifetime;

  // The deadlines of an entry that is put at the opening, by the usual lifetime and by the former
  // one.
  private final long usual;
  private final long former;

  Lifetimes(
      InstantSource wall,
      @Nullable HeapFile file,
      @Nullable Duration afterWrite,
      @Nullable Duration afterAccess) {
    this.afterAccess = afterAccess;
    clock = new SteadyClock(wall, file);
    records = file == null ? null : file.records();
    openedAt = clock.now();
    long formerLifetime = file == null ? 0 : file.get(Word.USUAL_LIFETIME);
    usualLifetime = afterWrite == null ? formerLifetime : TimeUnit.MILLISECONDS.convert(afterWrite);
    usual = after(openedAt, afterWrite);
    former = LongMath.saturatedAdd(openedAt, formerLifetime);
    long noted = file == null ? 0 : file.get(Word.DEADLINE_OF_UNDATED);
    long ofNew = Math.min(usual, after(openedAt, afterAccess));
    ofUndated = ofNew == Entry.NEVER || noted == 0 ? ofNew : Math.min(noted, ofNew);
  }

  /** Any lifetime, however long, makes a dated entry. */
  private static long after(long now, @Nullable Duration lifetime) {
    return lifetime == null
        ? Entry.NEVER
        : Math.min(
            Entry.NEVER - 1, LongMath.saturatedAdd(now, TimeUnit.MILLISECONDS.convert(lifetime)));
  }

  long now() {
    return clock.now();
  }

  /** Returns the deadline at the end of a lifetime that begins now. */
  long deadlineAfter(@Nullable Duration lifetime) {
    return lifetime == null ? Entry.NEVER : after(now(), lifetime);
  }

  /** Returns the deadline of an entry that is used now, given the one that it was written with. */
  long deadlineAfterUse(long written) {
    return Math.min(written, deadlineAfter(afterAccess));
  }

  long ofUndated() {
    return ofUndated;
  }

  boolean hasExpired(Entry entry) {
    long deadline = entry.deadline();
    return deadline != Entry.NEVER && deadline <= now();
  }

  /** Returns the bytes of a new entry's trailer. */
  int trailerBytes() {
    return afterAccess == null ? 0 : Long.BYTES;
  }

  /** Returns the bytes of an entry's trailer. A file may have entries with and without. */
  int trailerBytes(Entry entry) {
    if (records == null) {
      return trailerBytes();
    }
    long withoutTrailer = Records.NAME + Entry.sizeOf(entry.header());
    long spare = records.sizeAt(entry.address() - Records.NAME) - withoutTrailer;
    return spare < Long.BYTES ? 0 : Long.BYTES;
  }

  /** Returns the deadline that an entry was written with. */
  long writtenDeadline(Entry entry) {
    return trailerBytes(entry) == 0 ? entry.deadline() : entry.trailer();
  }

  /** Tells whether a read would move an entry's deadline. */
  boolean needsRenewal(Entry entry) {
    return afterAccess != null && deadlineAfterUse(writtenDeadline(entry)) > entry.deadline();
  }

  /** Takes note of a read. The entry's shard is locked. */
  void renew(Entry entry) {
    if (needsRenewal(entry)) {
      entry.setDeadline(deadlineAfterUse(entry.trailer()));
    }
  }

  /** Gives an entry of a file the lifetimes that hold now, if they are shorter. */
  void shorten(Entry entry) {
    if (entry.isDated()) {
      long written = writtenDeadline(entry);
      // An entry that outlasts the former usual lifetime has one of its own.
      if (usual < written && written <= former) {
        written = usual;
        if (trailerBytes(entry) > 0) {
          entry.setTrailer(written);
        }
      }
      long deadline = Math.min(written, after(openedAt, afterAccess));
      if (deadline < entry.deadline()) {
        entry.setDeadline(deadline);
      }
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
    copy.set(Word.CLOCK_LEAD, clock.lead());
  }
}
