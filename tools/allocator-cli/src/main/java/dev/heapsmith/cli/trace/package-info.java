/** Reads allocation traces. {@code docs/traces.md} specifies the formats. */
@NullMarked
package dev.heapsmith.cli.trace;

import org.jspecify.annotations.NullMarked;
