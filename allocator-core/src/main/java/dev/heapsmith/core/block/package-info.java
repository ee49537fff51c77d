/**
 * Blocks of any size, each a range of a chunk.
 *
 * <p>{@code Ranges} is the layer's entry point. It holds no lock: it calls {@code Space}, which has
 * the lock, and calls the source in between. {@code Space} tries the {@code QuickLists}, then asks
 * the strategy's placement through {@code CheckedPlacement}, and records the answer in the chunk's
 * bitmap. {@code IdleAccount} counts free memory that is still resident, and {@code IdleRule} says
 * how much there may be. For compaction, {@code Clearing} finds spans that are cheap to empty,
 * {@code Fences} keeps requests out of them, and {@code Draining} chooses whole chunks.
 *
 * <p>Invariants: the bitmaps alone say which blocks exist. The placement and the counts are derived
 * from them, and are built again if an {@code Error} cuts a change short. A placement's answer is
 * used only if the bitmap agrees that those bytes are free.
 *
 * <p>This layer moves no block on its own initiative, as it does not know who has the address. It
 * has no per-thread state.
 */
@NullMarked
package dev.heapsmith.core.block;

import org.jspecify.annotations.NullMarked;
