/**
 * The lowest layer of a heap: the chunks that it holds from its source, within its limit.
 *
 * <p>{@code Memory} is the layer's entry point. A request that finds no room runs a {@code Search},
 * which asks the {@code Reclaimable} layers above for free memory, and then has {@code Growth}
 * fetch a chunk of the size that {@code ChunkRequest} chooses. {@code Budget} counts the bytes, and
 * {@code SourceCalls} checks what the source returns. A chunk is a {@code HeldChunk}, with a {@code
 * BlockBitmap} of its blocks, and {@code ChunkMap} finds it by address. An empty one waits in
 * {@code IdleChunks} until it is reused or released; {@code Floor} keeps those that make up {@code
 * min-size}. {@code Hierarchy} and {@code NestedSource} let one heap be another's source.
 *
 * <p>Invariants: bytes are counted against the limit before the source is asked for them, and until
 * it has them back. No lock is held while the source runs. A request does not fail while a call to
 * the source that could make room for it is in flight.
 *
 * <p>This layer does not choose where a block goes, and does not call the error handler.
 */
@NullMarked
package dev.heapsmith.core.chunk;

import org.jspecify.annotations.NullMarked;
