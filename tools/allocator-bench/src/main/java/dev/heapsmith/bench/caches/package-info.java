/** {@code OffHeapCache} beside other caches. */
@NullMarked
package dev.heapsmith.bench.caches;

import org.jspecify.annotations.NullMarked;
