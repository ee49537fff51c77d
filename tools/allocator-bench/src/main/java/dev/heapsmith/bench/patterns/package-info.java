/** Ways of allocating that make an allocator hold far more memory than is live. */
@NullMarked
package dev.heapsmith.bench.patterns;

import org.jspecify.annotations.NullMarked;
