/** Waiting, timing and guarding the stack. Nothing here knows of heaps. */
@NullMarked
package dev.heapsmith.core.sync;

import org.jspecify.annotations.NullMarked;
