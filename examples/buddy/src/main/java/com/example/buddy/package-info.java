/**
 * A buddy allocator. Free blocks are powers of two at multiples of their size. A request takes the
 * smallest that is large enough, and gives back what it does not need.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead<td>none in the chunk; two tree nodes per free block on the Java heap
 *   <tr><th>Smallest block<td>16 bytes
 *   <tr><th>Worst rounding<td>15 bytes
 * </table>
 *
 * <pre>
 * | used: 80    |16| 32  |  128  |    a block of 256 after a request for 80
 * </pre>
 */
@NullMarked
package com.example.buddy;

import org.jspecify.annotations.NullMarked;
