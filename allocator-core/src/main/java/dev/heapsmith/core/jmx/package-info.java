/** The interface that JMX clients see. */
@NullMarked
package dev.heapsmith.core.jmx;

import org.jspecify.annotations.NullMarked;
