/**
 * Applications need only {@link dev.heapsmith.core.MemorySources}. A new strategy implements {@link
 * dev.heapsmith.core.Placement}, and a decorator extends {@link dev.heapsmith.core.DecoratingHeap}.
 */
@NullMarked
package dev.heapsmith.core;

import org.jspecify.annotations.NullMarked;
