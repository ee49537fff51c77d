/** What a heap holds from its source: the budget, growth, purging, and heaps nested in heaps. */
@NullMarked
package dev.heapsmith.core.chunk;

import org.jspecify.annotations.NullMarked;
