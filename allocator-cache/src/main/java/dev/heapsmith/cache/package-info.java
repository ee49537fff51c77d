/**
 * A cache whose keys, values and index all lie off the Java heap: {@link
 * dev.heapsmith.cache.OffHeapCache}, and its typed views.
 *
 * <h2>Layout</h2>
 *
 * <pre>
 * Index        a directory on the Java heap, by the top bits of a key's hash (extendible hashing)
 *   Shard      1,024 slots in open addressing, with a lock of its own; it splits when it is crowded
 *     slot     some bits of the hash, the entry's History of use, and its address (see Links)
 *       Entry  one block of a heap: header, deadline, key and value
 * </pre>
 *
 * <p>The entries' heap may lie in a file. The index never does: {@code Restoration} builds it again
 * from the file's blocks. Its memory is apart from the entries', and counts towards the same limit.
 *
 * <h2>How the classes work together</h2>
 *
 * <ul>
 *   <li><b>Reading.</b> {@code Lookups} copies a value with no lock, and then checks that the shard
 *       has not changed. {@code Pins} keeps a block in place for a reader that does not copy.
 *   <li><b>Writing.</b> {@code Puts} has {@code Quota} evict until the bytes fit, and allocates a
 *       block. {@code Contents} fills it and links it into its shard. If the free bytes are too
 *       scattered, {@code Writers} stops the other puts, and {@code Clearance} has {@code Moves}
 *       empty one span.
 *   <li><b>Evicting.</b> {@code Evictor} first has {@code Expiry} drop what has expired. It then
 *       samples the index and evicts what {@code HitDensity} ranks lowest.
 *   <li><b>Giving memory back.</b> {@code Shrinker} empties whole chunks for a lower limit. {@code
 *       Upkeep} drops expired entries on a timer, and compacts a heap that they have left sparse.
 *   <li><b>Users' code.</b> {@code Loads} lets one loader or update of a key run at a time, and
 *       {@code Removals} calls the listener. Neither runs it under a lock.
 * </ul>
 *
 * <h2>Invariants</h2>
 *
 * <pre>
 * the entries' chunks + the index &lt;= max-size, except while pins delay a lowered limit
 * each live block is in exactly one slot, or is pinned, or belongs to a put that is under way
 * a block's bytes do not change once it is in a slot, apart from its deadline
 * a block is linked, moved and freed only under its shard's lock
 * </pre>
 *
 * <h2>What it will not do</h2>
 *
 * <p>It has no order of keys, no transactions over several, and no eviction settings. It is not a
 * store: any entry may be evicted, and a file that cannot be trusted starts empty.
 */
@NullMarked
package dev.heapsmith.cache;

import org.jspecify.annotations.NullMarked;
