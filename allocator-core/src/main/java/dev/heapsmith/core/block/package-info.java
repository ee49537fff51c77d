/** Blocks of any size: a strategy's placement, and the bitmap that checks it. */
@NullMarked
package dev.heapsmith.core.block;

import org.jspecify.annotations.NullMarked;
