/** What a jar implements to add a strategy or a decorator. */
@NullMarked
package dev.heapsmith.spi;

import org.jspecify.annotations.NullMarked;
