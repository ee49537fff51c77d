/** Micrometer for heaps: see {@link dev.heapsmith.micrometer.HeapMetrics}. */
@NullMarked
package dev.heapsmith.micrometer;

import org.jspecify.annotations.NullMarked;
