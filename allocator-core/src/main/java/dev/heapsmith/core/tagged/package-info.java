/**
 * Free blocks with boundary tags: the splitting and merging that {@code freelist} and {@code tlsf}
 * share. Each of them adds only a {@link dev.heapsmith.core.tagged.FreeIndex}, which chooses among
 * the free blocks.
 *
 * <p>{@code TaggedPlacement} splits and merges. Each free block has a record in {@code FreeBlocks},
 * on the Java heap, and {@code BoundaryTags} at both ends, by which its neighbours find that
 * record.
 *
 * <p>Invariant: a tag is believed only if its record agrees, so a write to freed memory cannot
 * corrupt the free lists. Nothing here locks, or writes to a live block.
 */
@NullMarked
package dev.heapsmith.core.tagged;

import org.jspecify.annotations.NullMarked;
