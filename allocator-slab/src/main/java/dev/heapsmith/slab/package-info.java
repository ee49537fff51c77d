/**
 * Size classes on slot pages, cached per thread, with TLSF underneath for pages and large blocks.
 *
 * <table>
 *   <caption>Costs</caption>
 *   <tr><th>Overhead of a block<td>none in the chunk; in the tables, a byte for each 16 to 128 bytes
 *   <tr><th>Smallest block<td>16 bytes
 *   <tr><th>Worst rounding<td>15 bytes up to 256; a ninth of the block up to 32 KiB; then 15 bytes, or half of a cached block
 *   <tr><th>Allocate, free<td>constant, with no lock or atomic update on a thread's own blocks
 *   <tr><th>Free from another thread<td>one atomic update, and a few more for the first in a page
 * </table>
 *
 * <pre>
 * +------+------+------+------+
 * | used | free | used | used |    a page: user data only
 * +------+------+------+------+
 * </pre>
 */
@NullMarked
package dev.heapsmith.slab;

import org.jspecify.annotations.NullMarked;
