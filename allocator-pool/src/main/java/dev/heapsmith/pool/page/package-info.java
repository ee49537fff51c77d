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
 */
@NullMarked
package dev.heapsmith.pool.page;

import org.jspecify.annotations.NullMarked;
