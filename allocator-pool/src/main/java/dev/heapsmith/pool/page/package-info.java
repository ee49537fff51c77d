/**
 * Pages of equal slots, cached per thread: all of {@code pool}, and the small blocks of {@code
 * slab}. Not for applications.
 *
 * <pre>
 *  malloc &lt;-- stack of free slots &lt;-- the cache's pages &lt;-- depot &lt;-- ranges &lt;-- chunks
 *  free   --&gt; (one per class)     --&gt;        ^          --&gt;       --&gt;        --&gt;
 *                                            |
 *  free on another thread --&gt; mark the slot, post its page to the owner's inbox
 * </pre>
 *
 * <p>{@code PagedHeap} has the fast paths. They find the thread's {@code ThreadCache} in {@code
 * ThreadCaches}, and pop or push a slot. {@code Slots} routes every other call. Each {@code
 * SlotPage} belongs to one {@code PageOwner}: that of a thread cache, or that of the {@code Depot},
 * which also makes and dissolves pages. {@code CacheFlusher} takes pages back from the caches, and
 * revokes the {@code Bias} of a thread that does not give them up by itself.
 *
 * <p>Invariants: the {@code Marks} alone say which slots are live, and they lie apart from the
 * slots. Only a page's owner takes its slots; any other thread frees one by marking it remote. The
 * fast paths take no lock and make no atomic update.
 *
 * <p>This package calls no source itself, and passes blocks that have no size class to the ranges.
 */
@NullMarked
package dev.heapsmith.pool.page;

import org.jspecify.annotations.NullMarked;
