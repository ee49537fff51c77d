/**
 * Two-level segregated fit: tight packing, in a bounded number of steps per call.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead of a used block<td>none in the chunk; 2 bits per 16 bytes on the Java heap
 *   <tr><th>Smallest block<td>16 bytes
 *   <tr><th>Worst rounding<td>15 bytes
 *   <tr><th>Allocate, free, resize in place<td>constant; a request that finds no room first merges the few small blocks that were kept for reuse, and if it would otherwise fail also
 *       searches the lists that only some of its size fit in
 * </table>
 *
 * <pre>
 * row: power of two     0 0 1 0 1 ...     which rows have a free block
 *                           |
 * column: 32 steps          0 1 0 0 ...   which lists of that row have one
 *                             |
 *                           free &lt;--&gt; free
 *
 * +-----------+-----+--------+-----+-----------+
 * | user data | tag |  free  | tag | user data |
 * +-----------+-----+--------+-----+-----------+
 * </pre>
 */
@NullMarked
package dev.heapsmith.tlsf;

import org.jspecify.annotations.NullMarked;
