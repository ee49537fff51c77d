/**
 * For authors of strategies, {@link dev.heapsmith.testkit.HeapContract}. For users of heaps, {@link
 * dev.heapsmith.testkit.HeapExtension} and {@link dev.heapsmith.testkit.AllocationFailures}.
 */
@NullMarked
package dev.heapsmith.testkit;

import org.jspecify.annotations.NullMarked;
