/**
 * Blocks of one size, and Java records laid out in them: {@link dev.heapsmith.pool.ObjectPool}.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead of a block<td>none in the chunk; 9 bits on the Java heap
 *   <tr><th>Smallest block<td>1 byte
 *   <tr><th>Worst rounding<td>none, unless {@code alignment} does not divide {@code block-size}
 *   <tr><th>Allocate, free<td>constant
 * </table>
 *
 * <pre>
 * +--------+--------+--------+--------+
 * |  used  |  free  |  used  |  used  |    in the chunk: user data only
 * +--------+--------+--------+--------+
 *     1        0        1        1         on the Java heap
 * </pre>
 */
@NullMarked
package dev.heapsmith.pool;

import org.jspecify.annotations.NullMarked;
