package dev.heapsmith.arrow;

import org.jspecify.annotations.Nullable;

/**
 * The memory of a buffer or of a region.
 *
 * @param region what it is a part of, or null if it is a block of the heap
 */
record Extent(long address, long size, @Nullable Region region) {}
