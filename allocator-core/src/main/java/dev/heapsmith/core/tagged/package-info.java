/**
 * Free blocks with boundary tags: the splitting and merging that {@code freelist} and {@code tlsf}
 * share. Each of them adds only a {@link dev.heapsmith.core.tagged.FreeIndex}.
 */
@NullMarked
package dev.heapsmith.core.tagged;

import org.jspecify.annotations.NullMarked;
