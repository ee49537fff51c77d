/** Heaps inside Spark's tasks: {@link dev.heapsmith.spark.TaskHeaps}. */
@NullMarked
package dev.heapsmith.spark;

import org.jspecify.annotations.NullMarked;
