/**
 * The classic heap: one list of free blocks, split to fit and merged again when freed.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead of a used block<td>none in the chunk; 2 bits per 16 bytes on the Java heap
 *   <tr><th>Smallest block<td>16 bytes
 *   <tr><th>Worst rounding<td>15 bytes
 *   <tr><th>Allocate<td>first fit: linear in the free blocks; best fit: logarithmic
 *   <tr><th>Free<td>first fit: constant; best fit: logarithmic
 * </table>
 *
 * <pre>
 *     used               free                 used
 * +-----------+-----+-------------+-----+-----------+
 * | user data | tag |             | tag | user data |    in the chunk
 * +-----------+--|--+-------------+--|--+-----------+
 *                +-------+   +-------+
 *                        v   v
 *      previous &lt;--&gt; address, size &lt;--&gt; next            on the Java heap
 * </pre>
 *
 * <p>Read {@link dev.heapsmith.core.tagged.TaggedPlacement} for the splitting and merging, then
 * {@code FirstFit} and {@code BestFit} for the choice of block.
 */
@NullMarked
package dev.heapsmith.freelist;

import org.jspecify.annotations.NullMarked;
