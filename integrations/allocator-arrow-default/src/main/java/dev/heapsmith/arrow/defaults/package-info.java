/** The heap behind Arrow's default allocator: {@link dev.heapsmith.arrow.defaults.ArrowDefault}. */
@NullMarked
package dev.heapsmith.arrow.defaults;

import org.jspecify.annotations.NullMarked;
