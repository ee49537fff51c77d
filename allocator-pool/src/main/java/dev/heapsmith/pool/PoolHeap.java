package dev.heapsmith.pool;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.ChunkedHeap;
import dev.heapsmith.core.FreeSpace;
import dev.heapsmith.core.Hole;
import dev.heapsmith.core.Refusal;
import dev.heapsmith.pool.page.PageList;
import dev.heapsmith.pool.page.PageMap;
import dev.heapsmith.pool.page.SlotPage;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Cuts each chunk into slot pages, and serves requests from the first page that has room. Nothing
 * is cached per thread, so a free block is within reach of every thread.
 */
final class PoolHeap extends ChunkedHeap {
  private static final byte LIVE = 1;
  private static final long MAX_PAGE_BYTES = 1L << 30;

  private final long blockSize;
  private final long alignment;
  private final long stride;
  private final long pageBytes;
  private @Nullable SlotPage[] pageGuesses = new SlotPage[1];
  private final PageMap<SlotPage> pages =
      new PageMap<>(SlotPage[]::new, entries -> pageGuesses = entries);
  private final PageList<SlotPage> open = new PageList<>();
  // The block that was freed last, or 0. Its page counts it as live until it is settled. The next
  // request takes it, warm, and neither call changes the page.
  private long warmAddress;
  private @Nullable SlotPage warmPage;

  private long slots;
  private long reservedBlocks;

  PoolHeap(HeapConfig config) {
    super(config, false);
    blockSize = blockSizeOf(config);
    long asked = PoolProvider.ALIGNMENT.in(config);
    alignment =
        asked != 0
            ? asked
            : Math.min(Long.lowestOneBit(PoolProvider.BLOCK_SIZE.in(config)), Alignments.GRANULE);
    stride = Alignments.up(blockSize, alignment);
    pageBytes = stride * Math.clamp(MAX_PAGE_BYTES / stride, 1, SlotPage.MAX_SLOTS);
  }

  private static long blockSizeOf(HeapConfig config) {
    return Math.max(PoolProvider.BLOCK_SIZE.in(config), config.minAllocSize());
  }

  @Override
  protected long take(long size, long asked) throws Refusal {
    checkFits(size, asked);
    lock();
    try {
      long address = place(size, asked, false);
      if (address != 0) {
        return address;
      }
    } finally {
      unlock();
    }
    return super.take(size, alignment);
  }

  boolean serves(long size, long asked) {
    return size <= blockSize && asked <= alignment;
  }

  private void checkFits(long size, long asked) throws Refusal {
    if (!serves(size, asked)) {
      checkOpen();
      throw new Refusal(
          AllocationFailure.Reason.TOO_LARGE,
          asked,
          "its blocks have " + blockSize + " bytes, aligned to " + alignment);
    }
  }

  @Override
  protected long place(long size, long asked, boolean lastResort) {
    SlotPage page = pageWithRoom();
    return page == null ? 0 : takeBlock(page);
  }

  // A page that fills stays listed until it is in the way: often the next call frees one of its
  // slots.
  private @Nullable SlotPage pageWithRoom() {
    if (warmAddress != 0) {
      return warmPage;
    }
    SlotPage page = open.first();
    for (; page != null && page.available() == 0; page = open.first()) {
      PageList.unlist(page);
    }
    return page;
  }

  private long takeBlock(SlotPage page) {
    usage.allocated(blockSize);
    long address = warmAddress;
    if (address != 0) {
      warmAddress = 0;
      return address;
    } else if (page.isEmpty()) {
      occupy(page.chunk());
    }
    int slot = page.takeSlot();
    page.setState(slot, LIVE);
    return page.addressOf(slot);
  }

  /** Allocates a block and stores a value there, or returns 0 if that takes more memory. */
  long tryCreate(Accessor accessor, Object value) {
    SlotPage page;
    long address;
    lock();
    try {
      page = pageWithRoom();
      if (page == null) {
        return 0;
      }
      address = takeBlock(page);
    } finally {
      unlock();
    }
    return accessor.writeOrFree(this, page.memory(), address, value);
  }

  @Override
  public void free(long address) {
    if (address == 0) {
      return;
    }
    lock();
    try {
      SlotPage page = pageOfLive(address);
      usage.freed(blockSize);
      noteFreed(page.chunk(), false);
      settleWarmBlock();
      if (page.available() == page.slots() - 1) {
        giveBlock(page, address);
        vacate(page.chunk());
      } else {
        warmAddress = address;
        // Storing a reference costs a write barrier.
        if (warmPage != page) {
          warmPage = page;
        }
      }
    } finally {
      unlock();
    }
  }

  private void settleWarmBlock() {
    if (warmAddress != 0) {
      giveBlock(requireNonNull(warmPage), warmAddress);
      VarHandle.storeStoreFence(); // See isLive.
      warmAddress = 0;
    }
  }

  private void giveBlock(SlotPage page, long address) {
    int slot = page.slotAt(address);
    page.setState(slot, SlotPage.FREE);
    page.giveSlot(slot);
    file(page);
  }

  private void file(SlotPage page) {
    if (page.isOpen()) {
      open.add(page);
    } else {
      PageList.unlist(page);
    }
  }

  @Override
  public MemorySegment segment(long address) {
    MemorySegment memory = memoryAroundLive(address);
    return memory.asSlice(address - memory.address(), blockSize);
  }

  /** Returns the chunk round a live block, with no lock and no new object. */
  MemorySegment memoryAroundLive(long address) {
    return pageOfLive(address).memory();
  }

  private SlotPage pageOfLive(long address) {
    SlotPage page = PageMap.guess(pageGuesses, address);
    return page != null && isLive(page, address) ? page : findPageOfLive(address);
  }

  // With no lock, and in this order: a block that is no longer warm is already free in its page.
  private boolean isLive(SlotPage page, long address) {
    boolean warm = address == warmAddress;
    VarHandle.loadLoadFence();
    return !warm && page.isLive(address);
  }

  private SlotPage findPageOfLive(long address) {
    SlotPage page = pages.find(address);
    if (page == null || !isLive(page, address)) {
      checkOpen();
      throw notABlock(
          address,
          page == null
              ? "it was freed, or it is not this heap's"
              : "it was freed, or is inside a block");
    }
    return page;
  }

  @Override
  protected long resize(long address, long size) throws Refusal {
    pageOfLive(address);
    checkFits(size, alignment);
    return address;
  }

  @Override
  protected void attach(Chunk chunk) {
    // A chunk that comes back from the spares still has its pages.
    if (chunk.attachment() == null) {
      SlotPage[] cut = new SlotPage[(int) Math.ceilDiv(chunk.size(), pageBytes)];
      Arrays.setAll(
          cut,
          i ->
              new SlotPage(
                  chunk,
                  chunk.start() + i * pageBytes,
                  Math.min(pageBytes, chunk.size() - i * pageBytes),
                  stride));
      chunk.attach(cut);
    }
    SlotPage[] cut = pagesOf(chunk);
    for (int i = cut.length - 1; i >= 0; i--) {
      pages.add(cut[i]);
      open.add(cut[i]);
    }
    slots += chunk.size() / stride;
  }

  @Override
  protected void detach(Chunk chunk) {
    for (SlotPage page : pagesOf(chunk)) {
      pages.remove(page);
      PageList.unlist(page);
    }
    slots -= chunk.size() / stride;
  }

  private static SlotPage[] pagesOf(Chunk chunk) {
    return (SlotPage[]) requireNonNull(chunk.attachment());
  }

  void reserve(HeapConfig config) {
    long blocks = PoolProvider.RESERVE.in(config);
    if (blocks == reservedBlocks) {
      return;
    }
    String cannot = this + " cannot reserve " + blocks + " blocks of " + stride + " bytes: ";
    if (LongMath.saturatedMultiply(blocks, stride) > capacity()) {
      throw new HeapConfigException(
          cannot + "max-size and the source allow " + capacity() + " bytes");
    }
    reservedBlocks = blocks;
    try {
      keepResident(blocks * stride);
    } catch (Refusal refusal) {
      throw new HeapConfigException(cannot + refusal.getMessage(), refusal.getCause());
    }
  }

  @Override
  protected void apply(HeapConfig next) {
    if (blockSizeOf(next) != blockSize) {
      throw new HeapConfigException(
          this + " cannot change min-alloc-size: it would change a pool's block-size");
    }
    super.apply(next);
    reserve(next);
  }

  @Override
  protected long naturalAlignment() {
    return alignment;
  }

  @Override
  protected long footprint(long size) {
    return stride;
  }

  @Override
  protected long chunkUnit() {
    return stride;
  }

  @Override
  protected long blockLimit() {
    return blockSize;
  }

  @Override
  protected FreeSpace freeSpace() {
    long free = slots - (usage.allocations() - usage.frees());
    return new FreeSpace(free, free * stride, free > 0 ? blockSize : 0);
  }

  @Override
  protected void walk(Chunk chunk, BlockVisitor visitor) {
    settleWarmBlock();
    for (SlotPage page : pagesOf(chunk)) {
      page.walk(visitor, blockSize);
    }
  }

  @Override
  protected void verifyRecords() {
    settleWarmBlock();
    long live = pages.pages().stream().mapToLong(SlotPage::verify).sum();
    require(live == usage.allocations() - usage.frees(), "its counters disagree with its blocks");
  }

  @Override
  protected @Nullable Hole claimHole(Chunk chunk, long from) {
    settleWarmBlock();
    SlotPage[] cut = pagesOf(chunk);
    for (int i = (int) ((from - chunk.start()) / pageBytes); i < cut.length; i++) {
      SlotPage page = cut[i];
      Hole hole = page.claimHole(from, () -> file(page));
      if (hole != null) {
        return hole;
      }
    }
    return null;
  }

  @Override
  protected void forgetAll() {
    settleWarmBlock();
    attachedChunks().forEach(this::detach);
  }
}
