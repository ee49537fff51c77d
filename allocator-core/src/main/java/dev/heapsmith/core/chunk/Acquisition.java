package dev.heapsmith.core.chunk;

import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a source has given, and what it takes to give it back.
 *
 * @param original the very segment that the source gave
 * @param memory as much of it as was asked for, in the scope that the heap's segments get
 * @param isOwn whether it lies in the heap's own address space
 * @param parentSource the parent heap in whose block it lies, if any
 */
record Acquisition(
    MemorySource source,
    MemorySegment original,
    MemorySegment memory,
    boolean isOwn,
    @Nullable NestedSource parentSource) {}
