/**
 * A cache whose keys, values and index all lie off the Java heap: {@link
 * dev.heapsmith.cache.OffHeapCache}.
 *
 * <pre>
 * Index      a directory on the Java heap, by the hash's top bits
 *   Shard    1,024 slots, with a lock of its own; it splits when it is crowded
 *     slot   part of the hash, the state for eviction, and an address
 *       Entry    one block: header, key and value
 * </pre>
 */
@NullMarked
package dev.heapsmith.cache;

import org.jspecify.annotations.NullMarked;
