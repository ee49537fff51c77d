/** Apache Arrow on a heap: see {@link dev.heapsmith.arrow.HeapAllocationManagerFactory}. */
@NullMarked
package dev.heapsmith.arrow;

import org.jspecify.annotations.NullMarked;
