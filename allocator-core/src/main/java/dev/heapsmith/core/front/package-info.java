/** What every heap does before it comes to blocks: checks, the handler, arenas, reconfiguration. */
@NullMarked
package dev.heapsmith.core.front;

import org.jspecify.annotations.NullMarked;
