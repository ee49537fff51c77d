/** How a heap is seen from outside: the profiler, the Flight Recorder and JMX. */
@NullMarked
package dev.heapsmith.core.monitor;

import org.jspecify.annotations.NullMarked;
