/** What the allocators are asked to do. A JVM runs one workload on one allocator. */
@NullMarked
package dev.heapsmith.bench.workloads;

import org.jspecify.annotations.NullMarked;
