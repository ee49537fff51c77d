/**
 * The top layer of a heap: what every call goes through before and after it deals with blocks.
 *
 * <p>{@code Front} is the base class of every heap. It checks arguments and changes of
 * configuration, and builds the segment calls and the {@code Accessors} on a few calls that take
 * addresses. {@code BlockHeap} is the front of a heap that has chunks of its own. When a layer
 * below refuses a request, {@code FailureLoop} first has {@code DeferredFrees} free what {@code
 * Epochs} has retired, and then calls the user's error handler. {@code HeapArena} is an arena on a
 * heap. {@code Readers} and {@code RetiredBlocks} are the two halves of {@code Epochs}.
 *
 * <p>Invariants: the error handler runs with no lock held. A change of configuration is checked
 * before any thread can see it, and changes take turns. Users never see a {@code Refusal}.
 *
 * <p>This layer places no block and fetches no chunk.
 */
@NullMarked
package dev.heapsmith.core.front;

import org.jspecify.annotations.NullMarked;
