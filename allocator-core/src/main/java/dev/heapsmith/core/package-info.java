/**
 * What all heaps share. Applications need only {@link dev.heapsmith.core.MemorySources}; a new
 * strategy implements {@link dev.heapsmith.core.Placement}.
 *
 * <pre>
 * AbstractHeap          argument checks, the segment tier, the handler loop, arenas
 * +- ChunkedHeap        chunks, the limit, freezing, purging, the lock
 * |  +- PlacedHeap      blocks of any size: the ledger of live ones, and a Placement for the rest
 * +- DecoratingHeap     another heap, seen through debug or record
 * </pre>
 */
@NullMarked
package dev.heapsmith.core;

import org.jspecify.annotations.NullMarked;
