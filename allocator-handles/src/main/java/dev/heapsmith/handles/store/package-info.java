/**
 * What handles and the cache share: a heap whose blocks can move, and the file that may hold it.
 *
 * <p>A {@code Store} wraps the heap, and only its {@code Owner} knows the blocks' addresses. Users
 * see an {@code OwnedHeap}, which has the limit and the counters but no blocks. {@code Compactor}
 * moves blocks together, when it is asked to or for a {@code Request} that finds no room. {@code
 * FileStores} makes the store of a file, whose chunks {@code Adoption} hands to the heap.
 *
 * <p>Invariant: a block moves only through its owner, which keeps the block's users away meanwhile.
 * Nothing here knows what a block holds.
 */
@NullMarked
package dev.heapsmith.handles.store;

import org.jspecify.annotations.NullMarked;
