/**
 * Blocks that are known by handle, and so can be moved, and freed under a reader: {@link
 * dev.heapsmith.handles.Handles}.
 *
 * <p>A handle names an entry in the {@code HandleTable}, which holds the block's address, size,
 * generation and pins. {@code Entries} deals out unused entries, and {@code EntryPages} is their
 * layout. Each block has a label that leads back to its entry: {@code Trailers} in memory, and
 * {@code FileLabels} in a file. Compaction follows it in {@code EntryMoves}, and {@code HandleCopy}
 * writes the blocks to a backup.
 *
 * <p>Invariants: a block is written, moved and freed only under its entry's lock, or written under
 * a {@code Pin}. A reader takes no lock, and checks afterwards that the entry has not changed. A
 * freed handle is never valid again.
 *
 * <p>Handles evict nothing by themselves: the error handler chooses what to free.
 */
@NullMarked
package dev.heapsmith.handles;

import org.jspecify.annotations.NullMarked;
