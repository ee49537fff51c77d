/** Replays a trace on each contestant, in a JVM of its own. */
@NullMarked
package dev.heapsmith.cli.replay;

import org.jspecify.annotations.NullMarked;
