/** Short programs that each show one thing. {@code ./heapsmith example} lists them. */
@NullMarked
package dev.heapsmith.examples;

import org.jspecify.annotations.NullMarked;
