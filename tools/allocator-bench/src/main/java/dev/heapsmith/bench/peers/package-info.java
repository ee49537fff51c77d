/** Each allocator, behind the one interface that the workloads drive. */
@NullMarked
package dev.heapsmith.bench.peers;

import org.jspecify.annotations.NullMarked;
