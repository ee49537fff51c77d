/** Pages of equal slots, which {@code pool} and {@code slab} share. Not for applications. */
@NullMarked
package dev.heapsmith.pool.page;

import org.jspecify.annotations.NullMarked;
