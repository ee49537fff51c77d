/** malloc and free for Java. Start at {@link dev.heapsmith.Heaps}. */
@NullMarked
package dev.heapsmith;

import org.jspecify.annotations.NullMarked;
