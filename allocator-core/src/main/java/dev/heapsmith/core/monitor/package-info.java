/**
 * How a heap is seen from outside.
 *
 * <p>{@code Profiler} samples allocations, and keeps the {@code CallSite} of each sample. {@code
 * HeapEvents} reports to the Flight Recorder, and {@code HeapBeans} registers a {@code HeapBean}
 * with JMX. The classes of those two JDK modules are loaded only if the runtime has them.
 *
 * <p>A heap calls this package only on its slow paths, and nothing here decides where a block goes.
 */
@NullMarked
package dev.heapsmith.core.monitor;

import org.jspecify.annotations.NullMarked;
