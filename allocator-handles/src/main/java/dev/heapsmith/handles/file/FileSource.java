package dev.heapsmith.handles.file;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Sizes;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.source.Contiguous;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.RegionSource;
import dev.heapsmith.core.source.Tabled;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deals out an open file as a heap's chunks, lowest first. The file has disk space from its start
 * to its last chunk, so a full disk is a refused chunk.
 */
public final class FileSource implements Tabled, Contiguous {
  private static final Logger log = LoggerFactory.getLogger(HeapFile.class);

  private final LockedFile file;
  private final Header header;
  private final Records records;
  private final DiskSpace space;
  private final RegionSource region;

  /** The address of the file's first byte. */
  private final long base;

  /**
   * No chunk is dealt out beyond so many bytes, so that the next open under the same limit need not
   * copy the file.
   */
  private final LongSupplier heapsLimit;

  private record Proposal(long threadId, long bytes) {}

  private volatile Proposal proposal = new Proposal(0, 0);
  private volatile long overdraft;

  /** The file has disk space below this offset. */
  @GuardedBy("this")
  private long taken;

  /** The space below this offset is kept for the chunk that {@link #prepareFor} has announced. */
  @GuardedBy("this")
  private long prepared;

  /** Whether a chunk that comes back is known to hold no block. */
  @GuardedBy("this")
  private BooleanSupplier releasesAreEmpty = () -> false;

  @GuardedBy("this")
  private boolean isClosed;

  /** Why the last try to take disk space failed, if it did. */
  @GuardedBy("this")
  private @Nullable IOException shortage;

  @GuardedBy("this")
  private boolean hasWarned;

  /** Takes a file that has disk space for some bytes of blocks. */
  FileSource(
      LockedFile file,
      Header header,
      Records records,
      DiskSpace space,
      long extent,
      LongSupplier heapsLimit) {
    this.heapsLimit = heapsLimit;
    this.file = file;
    this.header = header;
    this.records = records;
    this.space = space;
    region = new RegionSource(records.memory().asSlice(Header.PAGE, header.capacity()));
    base = records.memory().address();
    taken = Header.PAGE + extent;
  }

  private long limit() {
    Proposal last = proposal;
    boolean isProposer = last.threadId == Thread.currentThread().threadId();
    return (isProposer ? last.bytes : heapsLimit.getAsLong()) + overdraft;
  }

  /** Lets chunks lie some bytes beyond the limit, while the heap is meeting a lower one. */
  public void setOverdraft(long bytes) {
    overdraft = bytes;
  }

  /**
   * Gives the thread that is changing the heap's limit the new one, for a {@code min-size}. No
   * other thread sees it, as it may yet be refused; the former limit is then proposed again.
   */
  public void proposeLimit(long bytes) {
    proposal = new Proposal(Thread.currentThread().threadId(), bytes);
  }

  /**
   * Lets the source drop the pages of free bytes, and give back the disk space at the file's end,
   * while a condition holds. It must not hold before the heap has all the file's blocks, nor once
   * the heap is closing and releases chunks whose blocks are live.
   */
  public synchronized void giveBackWhile(BooleanSupplier heapIsRunning) {
    releasesAreEmpty = heapIsRunning;
    giveBackEnd();
  }

  /** Deals out given bytes, in which blocks may lie. */
  public synchronized MemorySegment acquireAt(long start, long end) {
    return withDiskSpace(region.acquireAt(start, end - start));
  }

  @Override
  public synchronized @Nullable MemorySegment acquire(long size, long alignment) {
    MemorySegment chunk = isClosed ? null : region.acquire(size, alignment);
    if (chunk != null && chunk.address() + size - records.firstAddress() > limit()) {
      region.release(chunk);
      return null;
    }
    return chunk == null ? null : withDiskSpace(chunk);
  }

  private synchronized MemorySegment withDiskSpace(MemorySegment chunk) {
    try {
      takeUpTo(chunk.address() + chunk.byteSize() - base);
    } catch (IOException e) {
      region.release(chunk);
      throw HeapFile.failure("extend", file.path, e);
    }
    prepared = 0;
    return chunk;
  }

  private synchronized void takeUpTo(long offset) throws IOException {
    if (offset > taken) {
      Header.check(!isClosed && records.isIntact(), "it is closed, or was overwritten");
      long end = Math.min(space.roundUp(offset), header.marks());
      try {
        space.takeUnused(taken, end);
      } catch (IOException e) {
        shortage = e;
        if (!hasWarned) {
          hasWarned = true;
          log.warn(
              "{} is held at {}, below its limit: {}", this, Sizes.format(taken), e.getMessage());
        }
        throw e;
      }
      shortage = null;
      taken = end;
    }
  }

  /**
   * Returns a refusal that names the disk in place of the limit, if that holds the file below it.
   */
  public synchronized Refusal blame(Refusal refusal) {
    if (shortage == null
        || refusal.reason() != AllocationFailure.Reason.LIMIT
        || taken >= Header.PAGE + Math.min(limit(), header.capacity())) {
      return refusal;
    }
    UncheckedIOException cause = HeapFile.failure("extend", file.path, shortage);
    return new Refusal(
        AllocationFailure.Reason.SOURCE,
        refusal.alignment(),
        requireNonNull(cause.getMessage()),
        cause);
  }

  /** Takes disk space for all the bytes, as far as the limit allows, or for none. */
  @Override
  public synchronized long prepareFor(long bytes) {
    long end = Header.PAGE + Math.min(limit(), header.capacity());
    try {
      takeUpTo(taken + Math.min(bytes, end - taken));
    } catch (IOException e) {
      log.debug("{} has no disk space for {} more bytes", file.path, bytes, e);
    }
    prepared = Math.min(taken, end);
    return base + prepared;
  }

  /** Makes sure that a store to the header cannot fail. */
  synchronized void prepareHeader() {
    try {
      takeUpTo(Header.PAGE + 1);
    } catch (IOException e) {
      throw HeapFile.failure("extend", file.path, e);
    }
  }

  @Override
  public synchronized void release(MemorySegment chunk) {
    long start = region.freeBelow(chunk.address());
    long end = region.freeAbove(chunk.address() + chunk.byteSize());
    region.release(chunk);
    if (unload(start, end)) {
      Posix.unload(records.markAddress(start), records.markAddress(end));
    }
    giveBackEnd();
  }

  @Override
  public synchronized boolean purge(MemorySegment range) {
    return unload(range.address(), range.address() + range.byteSize());
  }

  private synchronized boolean mayGiveBack() {
    return !isClosed && releasesAreEmpty.getAsBoolean() && records.isIntact();
  }

  private synchronized boolean unload(long start, long end) {
    return mayGiveBack() && Posix.unload(start, end);
  }

  private synchronized void giveBackEnd() {
    long used = region.freeBelow(base + header.marks()) - records.firstAddress();
    long kept = Math.max(used, Math.min(prepared - Header.PAGE, limit()));
    if (mayGiveBack() && space.roundUp(Header.PAGE + kept) < taken) {
      taken = space.giveBackAbove(header, kept);
    }
  }

  @Override
  public long capacity() {
    return header.capacity();
  }

  @Override
  public long freeBelow(long start) {
    return region.freeBelow(start);
  }

  @Override
  public long freeAbove(long end) {
    return region.freeAbove(end);
  }

  /** Ends all calls to the system, as the file's addresses and descriptors are about to go. */
  synchronized void close() {
    isClosed = true;
  }

  @Override
  public String toString() {
    return file.path.toString();
  }
}
