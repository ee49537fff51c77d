/** Netty on a heap: see {@link dev.heapsmith.netty.HeapByteBufAllocator}. */
@NullMarked
package dev.heapsmith.netty;

import org.jspecify.annotations.NullMarked;
