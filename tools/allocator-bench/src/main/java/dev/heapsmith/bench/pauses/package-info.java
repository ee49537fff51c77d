/** Loads under which a single call may wait long. A JVM runs one of them on one heap. */
@NullMarked
package dev.heapsmith.bench.pauses;

import org.jspecify.annotations.NullMarked;
