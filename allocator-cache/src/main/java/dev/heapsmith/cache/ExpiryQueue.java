package dev.heapsmith.cache;

import java.util.Arrays;
import java.util.NavigableSet;

/**
 * The deadlines that come next in one shard, whose lock guards this.
 *
 * <p>To list every entry would take memory for each. So it lists only the soonest few, by their
 * tags, and knows a <i>horizon</i> before which no other entry expires. The shard is searched when
 * that has passed, which is once for every {@link #CAPACITY} deadlines. A listed entry may have
 * gone since.
 */
final class ExpiryQueue {
  private static final int CAPACITY = 32;

  /** A later deadline does not fit beside a tag. It lies thousands of years ahead. */
  private static final long LAST_LISTED = Long.MAX_VALUE >> Links.TAG_BITS;

  /** Says that no entry expires before some time in the shard of a hash. */
  record Alarm(long time, long hash) implements Comparable<Alarm> {
    @Override
    public int compareTo(Alarm other) {
      return time != other.time ? Long.compare(time, other.time) : Long.compare(hash, other.hash);
    }
  }

  /** Those of all shards. */
  private final NavigableSet<Alarm> alarms;

  private Alarm alarm;

  /** In rising order. Each has a deadline in its upper bits, and a tag in its lower ones. */
  private long[] listed = {};

  private int count;
  private long horizon = Entry.NEVER;

  ExpiryQueue(NavigableSet<Alarm> alarms, long firstHash) {
    this.alarms = alarms;
    alarm = new Alarm(Entry.NEVER, firstHash);
  }

  /** Takes note of an entry's deadline. */
  void add(long deadline, int tag) {
    if (deadline >= horizon) {
      return;
    } else if (count == CAPACITY || deadline > LAST_LISTED) {
      // The latest deadline, whether the new one or a listed one, is left out and is the horizon.
      boolean isLast = deadline > LAST_LISTED || deadline >= deadlineAt(count - 1);
      horizon = Math.min(horizon, isLast ? deadline : deadlineAt(--count));
    }
    long item = deadline << Links.TAG_BITS | tag;
    int place = -1 - Arrays.binarySearch(listed, 0, count, item);
    if (deadline < horizon && place >= 0) {
      listed = count < listed.length ? listed : Arrays.copyOf(listed, CAPACITY);
      System.arraycopy(listed, place, listed, place + 1, count++ - place);
      listed[place] = item;
    }
    if (deadline < alarm.time) {
      setAlarm();
    }
  }

  private long deadlineAt(int place) {
    return listed[place] >> Links.TAG_BITS;
  }

  long horizon() {
    return horizon;
  }

  /** Returns a time before which no entry expires. */
  long earliest() {
    return count == 0 ? horizon : Math.min(horizon, deadlineAt(0));
  }

  /** Removes the first listed deadline, and returns its tag. */
  int poll() {
    int tag = Links.tagOf(listed[0]);
    System.arraycopy(listed, 1, listed, 0, --count);
    return tag;
  }

  /** Forgets all deadlines but that none comes before some time. */
  void reset(long earliest) {
    count = 0;
    horizon = earliest;
    if (earliest < alarm.time) {
      setAlarm();
    }
  }

  /**
   * Moves the shard's alarm to its earliest deadline. An {@link Error} leaves one too many at
   * worst.
   */
  void setAlarm() {
    Alarm former = alarm;
    Alarm next = new Alarm(earliest(), former.hash);
    if (next.time != former.time) {
      if (next.time != Entry.NEVER) {
        alarms.add(next);
      }
      alarm = next;
      alarms.remove(former);
    }
  }

  /**
   * Removes an alarm that has rung for one of the shard's hashes, unless it is the current one. A
   * merge leaves such alarms behind, and so may an {@link Error}.
   */
  void dismiss(Alarm rung) {
    if (rung.compareTo(alarm) != 0) {
      alarms.remove(rung);
    }
  }
}
