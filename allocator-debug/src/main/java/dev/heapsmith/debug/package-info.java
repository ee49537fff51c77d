/**
 * The {@code debug} and {@code record} options. Programs need no change to use them; {@link
 * dev.heapsmith.debug.DebugHeap} is for asking about leaks.
 */
@NullMarked
package dev.heapsmith.debug;

import org.jspecify.annotations.NullMarked;
