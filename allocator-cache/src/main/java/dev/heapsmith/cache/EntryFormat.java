package dev.heapsmith.cache;

import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Opening;
import dev.heapsmith.handles.file.Records;
import java.lang.foreign.MemorySegment;

/** Entries as the blocks of a file, in which an entry's header is its block's name. */
final class EntryFormat implements Opening.Format {
  /** A shard that has just split is nearly half full. */
  private static final long MOST_INDEX_PER_ENTRY = Math.ceilDiv(Shard.BYTES, Shard.CROWDED / 2);

  private final long limit;
  private final long now;
  private long kept;
  private long expired;

  EntryFormat(long limit, long now) {
    this.limit = limit;
    this.now = now;
  }

  /** Returns the entry, now that it is in the copy. */
  static Entry add(Entry entry, int trailerBytes, FileCopy copy) {
    MemorySegment rest = entry.bytesAfterHeader(trailerBytes);
    copy.add(entry.header(), Records.LEAD + rest.byteSize(), Links.ALIGNMENT, rest);
    return entry;
  }

  @Override
  public HeapFile.Content content() {
    return HeapFile.Content.CACHE;
  }

  @Override
  public boolean isSound(Records records, long address, long size, long header) {
    return Entry.fits(header, size - Records.NAME);
  }

  /** Nothing tells yet which entries are worth more, so those stay that lie first. */
  @Override
  public Opening.Selection select(Records records) {
    MemorySegment memory = records.memory();
    return (address, extent) -> {
      Entry entry = Entry.at(memory, address - memory.address() + Records.NAME, Entry.NEVER);
      boolean hasExpired = entry.deadline() <= now;
      boolean keeps = !hasExpired && extent + Shard.BYTES + kept * MOST_INDEX_PER_ENTRY <= limit;
      expired += hasExpired ? 1 : 0;
      kept += keeps ? 1 : 0;
      return keeps;
    };
  }

  /** Returns how many entries a smaller file has left out as expired. */
  long expired() {
    return expired;
  }
}
