/** The system's memory, and the sources that deal it out. The only calls to C are here. */
@NullMarked
package dev.heapsmith.core.source;

import org.jspecify.annotations.NullMarked;
