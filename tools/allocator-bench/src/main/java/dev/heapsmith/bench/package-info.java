/** {@code ./heapsmith bench}. {@code docs/performance.md} has the method and the results. */
@NullMarked
package dev.heapsmith.bench;

import org.jspecify.annotations.NullMarked;
