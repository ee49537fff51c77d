/**
 * Blocks of one size, and Java records laid out in them: {@link dev.heapsmith.pool.ObjectPool}.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead of a block<td>none in the chunk; in the tables, a byte for each 8 to 128 bytes
 *   <tr><th>Smallest block<td>1 byte
 *   <tr><th>Worst rounding<td>none, unless {@code alignment} does not divide {@code block-size}
 *   <tr><th>Allocate, free<td>constant
 * </table>
 *
 * <pre>
 * +--------+--------+--------+--------+
 * |  used  |  free  |  used  |  used  |    in the chunk: user data only
 * +--------+--------+--------+--------+
 *     1        0        1        1         in the tables
 * </pre>
 */
@NullMarked
package dev.heapsmith.pool;

import org.jspecify.annotations.NullMarked;
