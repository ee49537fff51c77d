/**
 * Blocks that are known by handle, and so can be freed under a reader, and moved: {@link
 * dev.heapsmith.handles.Handles}.
 */
@NullMarked
package dev.heapsmith.handles;

import org.jspecify.annotations.NullMarked;
