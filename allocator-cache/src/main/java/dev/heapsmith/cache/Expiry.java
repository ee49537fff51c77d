package dev.heapsmith.cache;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;

/**
 * Drops the entries that have expired, at a cost in proportion to their number. Each shard's {@link
 * ExpiryQueue} sets an alarm here, so only the shards in which something is due are visited.
 */
final class Expiry {
  final NavigableSet<ExpiryQueue.Alarm> alarms = new ConcurrentSkipListSet<>();

  private final Contents contents;

  Expiry(Contents contents) {
    this.contents = contents;
  }

  /** Drops all that has expired, and tells the listener as it goes. */
  void dropAllDue() {
    long now = contents.lifetimes.now();
    while (dropDue(1, now) > 0) {
      contents.removals.tell();
    }
  }

  /** Drops expired entries until some bytes are freed, or none is left. Returns their bytes. */
  long dropDue(long bytes) {
    return alarms.isEmpty() ? 0 : dropDue(bytes, contents.lifetimes.now());
  }

  private long dropDue(long bytes, long now) {
    long freed = 0;
    while (freed < bytes) {
      ExpiryQueue.Alarm alarm = Iterables.getFirst(alarms, null);
      if (alarm == null || alarm.time() > now) {
        break;
      }
      freed +=
          contents.index.locked(
              alarm.hash(),
              shard -> {
                long ofShard = dropDue(shard);
                shard.deadlines.dismiss(alarm);
                return ofShard;
              });
    }
    return freed;
  }

  /** Drops a locked shard's expired entries, and returns their bytes. */
  @CanIgnoreReturnValue
  long dropDue(Shard shard) {
    ExpiryQueue queue = shard.deadlines;
    long now = queue.earliest() == Entry.NEVER ? 0 : contents.lifetimes.now();
    long freed = 0;
    if (queue.horizon() <= now) {
      long[] slots = shard.slots();
      queue.reset(Entry.NEVER);
      Arrays.stream(slots).forEach(slot -> contents.prefetchHeader(Links.address(slot)));
      for (long slot : slots) {
        freed += dropOrList(shard, slot, now);
      }
    }
    while (queue.earliest() <= now) {
      for (long slot : shard.slotsWith(queue.poll())) {
        freed += dropOrList(shard, slot, now);
      }
    }
    queue.setAlarm();
    return freed;
  }

  private long dropOrList(Shard shard, long slot, long now) {
    long address = Links.address(slot);
    long deadline = contents.entryAt(address).deadline();
    if (deadline > now) {
      shard.deadlines.add(deadline, Links.tag(slot));
      return 0;
    }
    long size = contents.store.sizeIfLive(address);
    contents.expire(shard, shard.positionOf(Links.tag(slot), address));
    return size;
  }
}
