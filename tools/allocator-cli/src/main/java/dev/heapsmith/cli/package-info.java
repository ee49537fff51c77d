/** The {@code heapsmith} command. */
@NullMarked
package dev.heapsmith.cli;

import org.jspecify.annotations.NullMarked;
