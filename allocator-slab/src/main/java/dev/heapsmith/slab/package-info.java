/**
 * Size classes on slot pages, cached per thread, with TLSF underneath for pages and large blocks.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead of a block<td>none in the chunk; 9 bits on the Java heap
 *   <tr><th>Smallest block<td>16 bytes
 *   <tr><th>Worst rounding<td>15 bytes up to 256; a ninth of the block up to 32 KiB; then 15 bytes
 *   <tr><th>Allocate, free<td>constant, with no lock or atomic update on a thread's own blocks
 *   <tr><th>Free from another thread<td>one atomic update, and up to two more for the first in a page
 * </table>
 *
 * <pre>
 *  malloc &lt;-- stack of free slots &lt;-- the cache's pages &lt;-- depot &lt;-- TLSF &lt;-- chunks
 *  free   --&gt; (one per class)     --&gt;        ^          --&gt;       --&gt;      --&gt;
 *                                            |
 *  free on another thread --&gt; mark the slot, post its page to the owner's inbox
 *
 * +------+------+------+------+
 * | used | free | used | used |    a page: user data only
 * +------+------+------+------+
 * </pre>
 *
 * <p>Locks are taken in this order: the registry of caches, a cache, the heap.
 */
@NullMarked
package dev.heapsmith.slab;

import org.jspecify.annotations.NullMarked;
