/** A Spark job on a heap. */
@NullMarked
package dev.heapsmith.examples.spark;

import org.jspecify.annotations.NullMarked;
